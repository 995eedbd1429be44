package dev.postern.engine.exchange;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import dev.postern.core.net.Sha256;
import dev.postern.core.policy.Credential;
import dev.postern.core.policy.Decision;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.consent.ApprovalRequest;
import dev.postern.engine.inspect.Inspection;
import io.netty.buffer.ByteBuf;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/** Reads what an approver is shown of a request, and what the answer is bound to. */
final class ApprovalSubject implements Inspection {
  private static final int SHOWN_BYTES = 64 * 1024;

  /** A client changes the values of these when it sends the same request again. */
  private static final Pattern VOLATILE =
      Pattern.compile(
          "(x-amz-)?date|content-length|trace(parent|state)|baggage|sentry-trace|(x-)?(client-)?request-id"
              + "|x-amzn-trace-id|idempotency-key|amz-sdk-.*|x-stainless-(retry-count|timeout)");

  private static final Pattern SECRET =
      Pattern.compile(".*(authorization|cookie|token|secret|api-?key).*");

  private final Exchange exchange;
  private final List<String> refs;
  private final boolean knownByRefs;
  private String identity = "";
  private String shown = "";
  private long bytes = -1;

  ApprovalSubject(Exchange exchange) {
    this.exchange = exchange;
    refs = requireNonNullElse(exchange.fromInspection(Inspection::refUpdates), List.of());
    // Only a rule with git says that the origin is a git server, which acts on the commands.
    knownByRefs = !refs.isEmpty() && exchange.request().decision().bounds().git() != null;
  }

  @Override
  public int maxBytes() {
    return MAX_WHOLE_BYTES + 1;
  }

  /** A push is known by its commands, so that its pack can be any size. */
  @Override
  public boolean look(ByteBuf body, boolean ended) throws Refused {
    if (knownByRefs) {
      identity = String.join("\n", refs);
      return true;
    }
    if (Math.max(exchange.head().length(), body.readableBytes()) > MAX_WHOLE_BYTES) {
      throw new Refused(
          Reason.UPLOAD_TOO_LARGE, "A request that needs approval is held whole, up to 34 MiB.");
    }
    if (exchange.hasTrailers()) {
      throw Refused.badRequest("A request that needs approval cannot have trailers.");
    }
    if (ended) {
      bytes = body.readableBytes();
      shown = body.toString(body.readerIndex(), (int) Math.min(bytes, SHOWN_BYTES), UTF_8);
      List<ByteBuf> parts = exchange.fromInspection(one -> one.identifyingParts(body));
      Hasher hash = Hashing.sha256().newHasher();
      for (ByteBuf part : requireNonNullElse(parts, List.of(body))) {
        hash.putInt(part.readableBytes());
        Arrays.stream(part.nioBuffers()).forEach(hash::putBytes);
      }
      identity = hash.hash().toString();
    }
    return ended;
  }

  ApprovalRequest describe() {
    AuthorizedRequest request = exchange.request();
    Decision decision = request.decision();
    Credential credential = decision.credential();
    String url = request.scheme().text() + "://" + request.target() + request.head().target();
    List<String> headers = new ArrayList<>();
    List<String> bound = new ArrayList<>();
    for (Map.Entry<String, String> header : request.head().headers()) {
      String name = header.getKey().toLowerCase(Locale.ROOT);
      headers.add(name + ": " + (SECRET.matcher(name).matches() ? "[hidden]" : header.getValue()));
      boolean signature =
          credential != null
              && name.equals("authorization")
              && header.getValue().startsWith("AWS4-");
      boolean varies =
          (signature || VOLATILE.matcher(name).matches())
              && header.getValue().length() <= MAX_VOLATILE_BYTES;
      bound.add(name + ": " + (varies ? "" : header.getValue()));
    }
    bound.sort(Comparator.comparing(line -> line.substring(0, line.indexOf(':'))));
    String credentialName = credential == null ? null : credential.name();
    String all =
        String.join(
            "\0",
            request.client().id(),
            decision.policy().name(),
            String.valueOf(credentialName),
            request.head().method(),
            url,
            String.join("\n", bound),
            identity);
    return new ApprovalRequest(
        exchange.audit.reference().id(),
        Sha256.hex(all.getBytes(UTF_8)),
        request.client(),
        decision.policy().name(),
        String.valueOf(decision.ruleName()),
        credentialName,
        request.head().method(),
        url,
        headers,
        refs,
        request.operations().stream().map(one -> one.type().code() + " " + one.name()).toList(),
        shown,
        bytes,
        knownByRefs || bytes > SHOWN_BYTES);
  }
}
