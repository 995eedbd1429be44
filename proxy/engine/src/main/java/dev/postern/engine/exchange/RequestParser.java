package dev.postern.engine.exchange;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Host;
import dev.postern.core.net.Limits;
import dev.postern.core.net.RequestPath;
import dev.postern.core.net.Scheme;
import dev.postern.core.policy.Request;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.exchange.ConnectionInfo.Tunnel;
import dev.postern.engine.exchange.Pipeline.Result;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.quota.ClientQuotas;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Turns a head into what the policy decides on, once every name of its host agrees. */
public final class RequestParser {
  /** {@code head} is as the origin will get it: its target starts at the path. */
  record Parsed(Caller caller, Request request, RequestHead head) {}

  /** A target, split. Scheme and authority are there only in a full URL. */
  private record Target(@Nullable Scheme scheme, @Nullable String authority, String rest) {}

  private final Limits limits;
  private final ClientQuotas quotas;

  public RequestParser(Limits limits, ClientQuotas quotas) {
    this.limits = limits;
    this.quotas = quotas;
  }

  /** Notes in the record what it has read so far, so that a refusal has that too. */
  Result<Parsed> parseTarget(Exchange exchange, Caller caller) throws Refused {
    RequestHead head = exchange.head();
    ConnectionInfo connectionInfo = exchange.connectionInfo;
    exchange.audit.under(caller.policy().version());
    Tunnel tunnel = connectionInfo.tunnel();
    if (head.method().equalsIgnoreCase("CONNECT")) {
      throw Refused.badRequest("A CONNECT inside a tunnel is refused.");
    }
    if (head.target().length() > limits.maxTargetBytes()) {
      throw new Refused(
          Reason.BAD_REQUEST,
          414,
          "The URL is longer than " + limits.maxTargetBytes() + " bytes (limits.maxTargetBytes).");
    }
    Target target = split(head.target());
    Scheme scheme = target.scheme();
    String named = target.authority();
    Authority authority;
    if (tunnel != null) {
      scheme = tunnel.scheme();
      authority = tunnel.target();
    } else if (scheme != null && named != null) {
      authority = Authority.parse(named, scheme.defaultPort());
    } else if (connectionInfo.style() == ConnectionInfo.Style.TRANSPARENT) {
      scheme = Scheme.HTTP;
      authority =
          Authority.parse(head.headers().get(HttpHeaderNames.HOST, ""), scheme.defaultPort());
    } else {
      throw Refused.badRequest("This is a proxy: send CONNECT, or a request with a full URL.");
    }
    exchange.audit.target(scheme, authority);
    exchange.audit.record().path(target.rest());
    if (caller.client().terms().namesBySni() && authority.host().address() != null) {
      throw Refused.badRequest("This client may ask only for names, not for an address.");
    }
    if (tunnel != null) {
      checkAgainstTunnel(head, target, tunnel);
    }
    checkHost(head.headers(), named, authority);
    if (target.rest().equals("*") && !head.method().equals("OPTIONS")) {
      throw Refused.badRequest("Only OPTIONS may have * as its target.");
    }
    RequestPath path = RequestPath.parse(target.rest());
    OverrideHeaders overrides = OverrideHeaders.of(head.headers(), target.rest());
    quotas.takePathWork(connectionInfo.account(), path);
    return Result.of(
        new Parsed(
            caller,
            new Request(
                scheme, authority, head.method(), path, overrides.methods(), overrides.rerouted()),
            named == null ? head : head.withTarget(target.rest())));
  }

  private static Target split(String target) throws Refused {
    if (target.startsWith("/") || target.equals("*")) {
      return new Target(null, null, target);
    }
    for (Scheme scheme : Scheme.values()) {
      String prefix = scheme.text() + "://";
      if (target.regionMatches(true, 0, prefix, 0, prefix.length())) {
        int end = prefix.length();
        while (end < target.length() && "/?#".indexOf(target.charAt(end)) < 0) {
          end++;
        }
        String rest = target.substring(end);
        return new Target(
            scheme,
            target.substring(prefix.length(), end),
            rest.startsWith("/") ? rest : "/" + rest);
      }
    }
    throw Refused.badRequest("The target is not a path, or an http or https URL.");
  }

  private static void checkAgainstTunnel(RequestHead head, Target target, Tunnel tunnel)
      throws Refused {
    String serverName = tunnel.serverName();
    Host host = tunnel.target().host();
    if (serverName != null
        && !serverName.equals(host.name())
        && !Host.parse(serverName).equals(host)) {
      throw mismatch("The TLS server name", tunnel.target());
    }
    if ((target.scheme() != null && target.scheme() != tunnel.scheme())
        || (head.scheme() != null && !head.scheme().equalsIgnoreCase(tunnel.scheme().text()))) {
      throw new Refused(Reason.AUTHORITY_MISMATCH, "The request's scheme is not its tunnel's.");
    }
    if (target.authority() != null
        && !Authority.parse(target.authority(), tunnel.scheme().defaultPort())
            .equals(tunnel.target())) {
      throw mismatch("The URL", tunnel.target());
    }
  }

  private static void checkHost(HttpHeaders headers, @Nullable String inUrl, Authority authority)
      throws Refused {
    List<String> hosts = headers.getAll(HttpHeaderNames.HOST);
    if (hosts.isEmpty() && inUrl != null) {
      headers.set("Host", inUrl);
      return;
    }
    if (hosts.size() != 1) {
      throw Refused.badRequest("A request needs exactly one Host header.");
    }
    // Some clients leave the port out whatever it is, and the name alone picks the site.
    if (!Authority.parse(hosts.get(0), authority.port()).equals(authority)) {
      throw mismatch("The Host header", authority);
    }
  }

  private static Refused mismatch(String what, Authority authority) {
    return new Refused(
        Reason.AUTHORITY_MISMATCH, what + " must name " + authority + ", where this request goes.");
  }
}
