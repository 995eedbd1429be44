package dev.postern.engine.upstream;

import dev.postern.core.net.Authority;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.credential.Injector;
import dev.postern.engine.secret.BasicLogin;
import dev.postern.engine.secret.Secret;
import dev.postern.engine.secret.StartUpSecret;
import io.netty.handler.codec.http.HttpHeaders;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The proxy of {@code upstream.proxy}. What the sandbox is told of it never says where it is. */
public final class UpstreamProxy {
  private static final Logger LOG = LoggerFactory.getLogger(UpstreamProxy.class);

  private final UpstreamProxySettings settings;
  private final @Nullable BasicLogin login;
  private final @Nullable List<InetAddress> fixed;
  private final AtomicBoolean toldOfChallenge = new AtomicBoolean();
  private volatile List<InetAddress> addresses = List.of();

  private UpstreamProxy(
      UpstreamProxySettings settings,
      @Nullable BasicLogin login,
      @Nullable List<InetAddress> fixed) {
    this.settings = settings;
    this.login = login;
    this.fixed = fixed;
  }

  /** Null if none is configured. It blocks. */
  public static @Nullable UpstreamProxy open(
      UpstreamSettings upstream, Map<String, String> environment) throws Misconfigured {
    UpstreamProxySettings settings = upstream.upstreamProxy();
    if (settings == null) {
      return null;
    }
    BasicLogin login = null;
    if (settings.login() instanceof UpstreamProxySettings.InUrl given) {
      login = BasicLogin.of(given.user(), given.password());
    } else if (settings.login() instanceof UpstreamProxySettings.Stored stored) {
      Secret password = StartUpSecret.read("upstream.proxyAuth", stored.password(), environment);
      login = BasicLogin.of(stored.user(), password);
    }
    UpstreamProxy upstreamProxy =
        new UpstreamProxy(settings, login, upstream.hosts().get(settings.address().host()));
    upstreamProxy.refresh();
    if (upstreamProxy.addresses.isEmpty()) {
      LOG.warn("upstream.proxy: {} has no address yet", settings.address().host());
    }
    return upstreamProxy;
  }

  public @Nullable BasicLogin login() {
    return login;
  }

  /** Blocks. The JDK's resolver has the search domains that a short name needs. */
  void refresh() {
    try {
      addresses =
          fixed != null ? fixed : List.of(InetAddress.getAllByName(authority().host().name()));
    } catch (UnknownHostException e) {
      LOG.debug("Cannot look up the upstream proxy's address: {}", e.getMessage());
    }
  }

  Authority authority() {
    return settings.address();
  }

  List<InetAddress> addresses() {
    return addresses;
  }

  NoProxy noProxy() {
    return settings.noProxy();
  }

  void addLogin(HttpHeaders headers) {
    if (login != null) {
      Injector.inject(headers, login);
    }
  }

  /** Passes on only the upstream proxy's status, since the rest may name the inner network. */
  Refused refusal(Authority target, int status) {
    if (status != 407) {
      String what = status >= 500 ? "could not reach" : "refused a connection to";
      return failure("%s %s (status %d).".formatted(what, target, status));
    }
    if (!toldOfChallenge.getAndSet(true)) {
      LOG.warn("upstream.proxy: {} answered 407 (check upstream.proxyAuth)", authority());
    }
    return failure(
        (login == null ? "wants a login, and none is set." : "did not accept this proxy's login.")
            + " Only the operator can mend that.");
  }

  static Refused failure(String what) {
    return new Refused(Reason.UPSTREAM_CONNECT, "The network's upstream proxy " + what);
  }
}
