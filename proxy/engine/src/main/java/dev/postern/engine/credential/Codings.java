package dev.postern.engine.credential;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.HeaderNames;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.StringJoiner;
import java.util.StringTokenizer;
import java.util.regex.Pattern;

/** Which compression an origin is offered, and which it has used. */
public final class Codings {
  private static final Set<String> OFFERED = Set.of("gzip", "x-gzip", "deflate", "identity");

  /** Read if an origin sends them regardless. Their windows take megabytes, and gzip's 32 KiB. */
  private static final Set<String> NOT_OFFERED = Set.of("br", "zstd");

  private static final List<String> OTHER_OFFERS =
      List.of("sec-websocket-extensions", "grpc-accept-encoding", "connect-accept-encoding");

  /** These describe the compressed bytes, which the client does not get. */
  private static final List<String> OF_THE_CODING =
      List.of("content-encoding", "content-length", "repr-digest", "digest", "accept-ranges");

  private static final Pattern REFUSED = Pattern.compile("; *q=0(\\.0*)?$");

  private Codings() {}

  /**
   * Returns the readable codings that the client accepts. A range of a compressed body is costly to
   * read.
   */
  static List<String> offerOnlyReadable(HttpHeaders request, boolean ranged) {
    HeaderNames.removeIf(request, name -> HeaderNames.isAmong(name, OTHER_OFFERS));
    StringJoiner kept = new StringJoiner(", ").setEmptyValue("identity");
    List<String> accepted = new ArrayList<>(0);
    for (String offer :
        ranged ? List.<String>of() : listed(request, HttpHeaderNames.ACCEPT_ENCODING)) {
      int weight = offer.indexOf(';');
      String coding = weight < 0 ? offer : offer.substring(0, weight).strip();
      if (OFFERED.contains(coding)) {
        kept.add(offer);
      }
      if (isReadable(coding) && (weight < 0 || !REFUSED.matcher(offer).find())) {
        accepted.add(coding.replace("x-", ""));
      }
    }
    request.set("Accept-Encoding", kept.toString());
    return accepted;
  }

  static boolean areAccepted(List<String> used, List<String> accepted) {
    return used.size() == 1 && accepted.contains(used.get(0).replace("x-", ""));
  }

  public static List<String> used(HttpHeaders headers) {
    List<String> codings = listed(headers, HttpHeaderNames.CONTENT_ENCODING);
    return codings.isEmpty()
        ? codings
        : codings.stream().filter(coding -> !coding.equals("identity")).toList();
  }

  public static boolean areReadable(List<String> used) {
    return used.size() == 1 && isReadable(used.get(0));
  }

  /** For a readable coding. A native library is loaded when its first response comes. */
  public static BodyDecoder decoder(String coding) throws Refused {
    try {
      return switch (coding) {
        case "br" -> new BrotliBodyDecoder();
        case "zstd" -> new ZstdBodyDecoder();
        default -> new BodyInflater(!coding.equals("deflate"));
      };
    } catch (LinkageError e) {
      throw new Refused(
          Reason.UPSTREAM_PROTOCOL,
          "The response cannot be checked for the credential: the proxy could not load its library"
              + " for \""
              + coding
              + "\". That needs Linux or macOS, and a java.io.tmpdir that is writable and not"
              + " noexec.");
    }
  }

  private static boolean isReadable(String coding) {
    return OFFERED.contains(coding) || NOT_OFFERED.contains(coding);
  }

  static void describeAsDecoded(HttpHeaders response) {
    OF_THE_CODING.forEach(response::remove);
    Digests.removeFrom(response);
  }

  private static List<String> listed(HttpHeaders headers, CharSequence name) {
    if (!headers.contains(name)) {
      return List.of();
    }
    List<String> items = new ArrayList<>();
    for (String value : headers.getAll(name)) {
      for (var parts = new StringTokenizer(value, ","); parts.hasMoreTokens(); ) {
        String item = parts.nextToken().strip().toLowerCase(Locale.ROOT);
        if (!item.isEmpty()) {
          items.add(item);
        }
      }
    }
    return items;
  }
}
