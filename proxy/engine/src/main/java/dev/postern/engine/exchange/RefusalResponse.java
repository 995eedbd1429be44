package dev.postern.engine.exchange;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.io.JsonStringEncoder;
import com.google.common.xml.XmlEscapers;
import dev.postern.core.git.GitErrors;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.ClientLeg;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.http.ResponseHead;
import dev.postern.engine.http.ResponseHead.Framing;
import dev.postern.engine.inspect.Inspection;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.Locale;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A refusal, in the form that its client will show. Its reader is an agent that would retry. */
final class RefusalResponse {
  private final Refused why;
  private final RequestAudit.Reference reference;
  private final HttpHeaders headers = new DefaultHttpHeaders();

  RefusalResponse(Refused why, RequestAudit.Reference reference) {
    this.why = why;
    this.reference = reference;
  }

  /**
   * @param request null when not even its head could be read
   * @param inspected the answer of the inspector that read the request, if it has one
   */
  void send(
      @Nullable RequestHead request, Inspection.@Nullable Answer inspected, ClientLeg client) {
    HttpHeaders asked = request == null ? EmptyHttpHeaders.INSTANCE : request.headers();
    String type = asked.get(HttpHeaderNames.CONTENT_TYPE, "").toLowerCase(Locale.ROOT);
    String accept = asked.get(HttpHeaderNames.ACCEPT, "").toLowerCase(Locale.ROOT);
    headers.add("Postern-Reason", why.reason().code());
    headers.add("Postern-Request-Id", reference.id());
    headers.add("Proxy-Status", "postern; error=" + why.reason().proxyStatus());
    headers.add("Cache-Control", "no-store");
    if (why.reason().fault() == Reason.Fault.POLICY) {
      headers.add("X-Should-Retry", "false"); // The model providers' SDKs obey it.
    }
    if (why.retryAfterSeconds() > 0) {
      headers.add("Retry-After", why.retryAfterSeconds());
    }
    int status = why.status();
    byte[] body;
    if (status == 407) {
      headers.add("Proxy-Authenticate", "Basic realm=\"postern\"");
      body = plain();
    } else if (inspected != null) {
      status = inspected.status();
      headers.add("Content-Type", inspected.contentType());
      body = inspected.body();
    } else if (type.startsWith("application/grpc")) {
      status = 200;
      body = grpc();
    } else if (GitErrors.isRpc(type) && why.reason() != Reason.UPLOAD_TOO_LARGE) {
      // Only a plain 413 stops git in the middle of a pack.
      status = 200;
      headers.add("Content-Type", GitErrors.resultType(type));
      body = GitErrors.fatal(type, text());
    } else if (asked.get(HttpHeaderNames.AUTHORIZATION, "").startsWith("AWS4-")) {
      body = aws(asked.get(HttpHeaderNames.AUTHORIZATION), type);
    } else if (accept.contains("json") || asked.contains("Docker-Distribution-API-Version")) {
      body = json(request != null && request.target().startsWith("/v2/"));
    } else {
      body = plain();
    }
    if (body.length > 0) {
      headers.addInt("Content-Length", body.length);
    }
    boolean bodyless = body.length == 0 || (request != null && request.isHead());
    client.respond(
        new ResponseHead(statusLine(status), headers, bodyless ? Framing.NONE : Framing.LENGTH));
    if (!bodyless) {
      client.write(Unpooled.wrappedBuffer(body));
    }
    client.end(EmptyHttpHeaders.INSTANCE);
  }

  /** The phrase is all that pip and some other tools show of a response. */
  private HttpResponseStatus statusLine(int status) {
    String usual = HttpResponseStatus.valueOf(status).reasonPhrase();
    return new HttpResponseStatus(status, usual + " (Postern: " + why.reason().code() + ")");
  }

  String text() {
    return headline() + "\n" + why.detail() + "\n" + advice() + "\n";
  }

  private String headline() {
    String origin = Objects.toString(reference.host(), "the server");
    return switch (why.reason().fault()) {
      case POLICY ->
          "Blocked by the sandbox's egress policy, not by "
              + origin
              + ". Retrying will not help"
              + (reference.grantCommand() == null ? "." : " until it is allowed.");
      case REQUEST ->
          "Refused by the sandbox's egress proxy, not by " + origin + ". Retrying will not help.";
      case APPROVAL ->
          "Held by the sandbox's egress policy, not by " + origin + ". A person must approve it.";
      case PACE ->
          "Slowed by the sandbox's egress policy, not by " + origin + ". Wait, then retry.";
      case ORIGIN -> "The sandbox's egress proxy got no usable answer from " + origin + ".";
      case PROXY ->
          "The sandbox's egress proxy cannot serve this now; "
              + origin
              + (reference.goneOut() ? " may have acted on the request." : " was not asked.");
    };
  }

  private String advice() {
    String whom = Objects.toString(reference.contact(), "the proxy's operator");
    String ask = "contact " + whom + " and quote " + reference.id() + ".";
    return switch (why.reason().fault()) {
      case POLICY ->
          reference.grantCommand() == null
              ? "Tell the user. To ask for access, " + ask
              : "Tell the user. They can allow it, outside the sandbox, with: "
                  + reference.grantCommand();
      case APPROVAL -> "Tell the user. Once it is approved, send the very same request again.";
      case REQUEST -> "Mend the request. For help, " + ask;
      case PACE -> "To ask for more, " + ask;
      case ORIGIN, PROXY -> "A later retry may work. If it goes on, tell the user to " + ask;
    };
  }

  private byte[] plain() {
    headers.add("Content-Type", "text/plain; charset=utf-8");
    return text().getBytes(UTF_8);
  }

  /** AWS's SDKs show an error only in the form of the service's protocol. */
  private byte[] aws(String signature, String type) {
    boolean s3 = signature.contains("/s3/aws4_request");
    if (!s3 && !type.contains("urlencoded")) {
      return json(false);
    }
    headers.add("Content-Type", "application/xml");
    String error =
        "<Error><Code>%s</Code><Message>%s</Message></Error>"
            .formatted(why.reason().code(), XmlEscapers.xmlContentEscaper().escape(oneLine()));
    return (s3 ? error : "<ErrorResponse>" + error + "</ErrorResponse>").getBytes(UTF_8);
  }

  /**
   * npm prints {@code error}, most API clients print {@code message}, and those of container
   * registries print {@code errors}.
   */
  private byte[] json(boolean forRegistry) {
    headers.add("Content-Type", "application/json");
    String message = quote(oneLine());
    String code = why.reason().fault() == Reason.Fault.POLICY ? "DENIED" : "UNKNOWN";
    return "{\"error\":%s,\"message\":%s,\"reason\":%s,\"request_id\":%s,\"contact\":%s%s}\n"
        .formatted(
            message,
            message,
            quote(why.reason().code()),
            quote(reference.id()),
            quote(reference.contact()),
            forRegistry
                ? ",\"errors\":[{\"code\":\"%s\",\"message\":%s}]".formatted(code, message)
                : "")
        .getBytes(UTF_8);
  }

  private byte[] grpc() {
    StringBuilder message = new StringBuilder();
    for (byte b : oneLine().getBytes(UTF_8)) {
      message.append(b < ' ' || b > '~' || b == '%' ? "%%%02X".formatted(b) : (char) b);
    }
    headers.add("Content-Type", "application/grpc");
    headers.addInt("grpc-status", grpcStatus());
    headers.add("grpc-message", message);
    return new byte[0];
  }

  private int grpcStatus() {
    int invalidArgument = 3;
    int permissionDenied = 7;
    int resourceExhausted = 8;
    int unavailable = 14;
    return switch (why.reason().fault()) {
      case REQUEST -> invalidArgument;
      case POLICY -> why.reason() == Reason.UPLOAD_TOO_LARGE ? resourceExhausted : permissionDenied;
      case APPROVAL -> permissionDenied;
      case PACE -> resourceExhausted;
      case ORIGIN, PROXY -> unavailable;
    };
  }

  private String oneLine() {
    return text().strip().replace('\n', ' ');
  }

  private static String quote(@Nullable String text) {
    return text == null
        ? "null"
        : '"' + new String(JsonStringEncoder.getInstance().quoteAsString(text)) + '"';
  }
}
