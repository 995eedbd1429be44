package dev.postern.engine.credential;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.credential.RangeRequest.Part;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.http.ResponseHead;
import dev.postern.engine.http.ResponseHead.Framing;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Keeps a host's secrets out of the response to one request. */
public final class Scrubber {
  /** A {@code Content-Range} that counts rows, as PostgREST's does, or names another unit. */
  private static final Pattern NOT_BYTES = Pattern.compile("(?is)(?!bytes).+");

  /**
   * A response as the client gets it.
   *
   * @param mayBeRefused whether a secret in the body would end it, and not be masked
   */
  public record Scrubbed(ResponseHead head, ScrubbedBody body, boolean mayBeRefused) {}

  /** An inspector's response must be whole and decoded, whether or not its host has a secret. */
  public enum Purpose {
    MASKING,
    INSPECTION,
    BOTH
  }

  private final WatchedSecrets secrets;
  private final EchoSearch search;
  private final Runnable onEcho;
  private final HeaderMasker headers;
  private final @Nullable RangeRequest range;
  private final List<String> accepted;
  private final Purpose purpose;

  /** Changes the request, so that it asks for nothing that could not be checked. */
  public Scrubber(WatchedSecrets secrets, RequestHead request, Purpose purpose, Runnable onEcho) {
    if (purpose != Purpose.MASKING) {
      request.headers().remove(HttpHeaderNames.RANGE);
    }
    this.purpose = purpose;
    this.secrets = secrets;
    this.search = secrets.search();
    this.onEcho = onEcho;
    this.headers = new HeaderMasker(search, onEcho);
    this.range = RangeRequest.widen(request);
    this.accepted = Codings.offerOnlyReadable(request.headers(), range != null);
  }

  /** If this response cannot be checked but another could, changes the request to ask for that. */
  public boolean needsAnother(ResponseHead head) throws Refused {
    Part got = range == null ? null : part(head);
    return range != null
        && got != null
        && !Codings.used(head.headers()).isEmpty()
        && range.askFromStart(got);
  }

  public Scrubbed response(ResponseHead origins) throws Refused {
    secrets.answered(origins.code());
    headers.refuseAmbiguousLinks(origins.headers());
    ResponseHead head = origins;
    boolean bodyless = head.framing() == Framing.NONE;
    List<String> codings = Codings.used(head.headers());
    if (!codings.isEmpty() && !bodyless && !Codings.areReadable(codings)) {
      throw new Refused(
          Reason.UPSTREAM_PROTOCOL,
          "The response has a Content-Encoding that was not asked for, and cannot be checked for"
              + " the credential.");
    }

    Part got = part(head);
    Slice slice = got == null ? null : new Slice(got, wanted(got, !codings.isEmpty()));
    boolean inflates = !codings.isEmpty() && !bodyless && (slice == null || !slice.isEmpty());
    // A mask cannot be written into compressed bytes. A client that accepts the coding gets the
    // body decoded; any other client expects the compressed bytes, unchanged.
    boolean decodes =
        got == null
            && (purpose == Purpose.MASKING ? Codings.areAccepted(codings, accepted) : inflates);
    if (decodes) {
      Codings.describeAsDecoded(head.headers());
      Framing framing = head.framing() == Framing.LENGTH ? Framing.MARKED : head.framing();
      head = new ResponseHead(head.status(), head.headers(), framing);
    }
    boolean copies = inflates && !decodes;
    ScrubbedBody body =
        new ScrubbedBody(
            inflates ? Codings.decoder(codings.get(0)) : null,
            messages(head, got != null, copies),
            copies ? new CompressedCopy(new Masker(search, onEcho, false)) : null,
            slice);
    return new Scrubbed(
        mask(slice == null ? head : slice.describe(head)), body, copies || search.hasAmbiguous());
  }

  public ResponseHead mask(ResponseHead head) {
    headers.mask(head.headers());
    String phrase = head.status().reasonPhrase();
    String masked = headers.mask(phrase).toString();
    return masked.equals(phrase)
        ? head
        : new ResponseHead(
            new HttpResponseStatus(head.code(), masked), head.headers(), head.framing());
  }

  public void mask(HttpHeaders trailers) {
    headers.mask(trailers);
  }

  public static Refused uncheckableRange() {
    return new Refused(
        Reason.UPSTREAM_PROTOCOL,
        "The server sent a part of a file that cannot be checked for the credential. Ask with GET"
            + " and \"Range: bytes=FIRST-LAST\", or for the whole file.");
  }

  /** Which bytes of a file the response holds, or null if it is not a byte range. */
  private @Nullable Part part(ResponseHead head) throws Refused {
    if (head.framing() == Framing.NONE || (head.code() != 206 && head.code() != 200)) {
      return null;
    }
    String text = head.headers().get(HttpHeaderNames.CONTENT_RANGE);
    Part part = text == null ? null : Part.parse(text);
    String length = head.headers().get(HttpHeaderNames.CONTENT_LENGTH);
    boolean fits = part != null && (length == null || length.equals(Long.toString(part.length())));
    boolean ofBytes = text == null || !NOT_BYTES.matcher(text).matches();
    if (head.code() == 200) {
      // Lists are paged by this header too, and uploads are acknowledged with it.
      return fits && ofBytes && (range != null || length != null) ? part : null;
    }
    if (!fits && (ofBytes || range != null)) {
      throw uncheckableRange();
    }
    return ofBytes || range != null ? part : null;
  }

  /** A range that Postern did not widen may have been chosen to split a secret. */
  private Part wanted(Part got, boolean compressed) throws Refused {
    if (range != null) {
      return range.trim(got, compressed);
    }
    if (got.first() != 0 || !got.reachesEnd()) {
      throw uncheckableRange();
    }
    return got;
  }

  private Messages messages(ResponseHead head, boolean partial, boolean copies) {
    if (purpose == Purpose.INSPECTION) {
      return (in, out) -> out.writeBytes(in); // A masker would hold back the end of each piece.
    }
    if (head.switchesProtocol()) {
      return new WebSocketMessages(search, onEcho);
    }
    Masker masker = new Masker(search, onEcho, !copies);
    if (!partial && GrpcMessages.frame(head.headers().get(HttpHeaderNames.CONTENT_TYPE, ""))) {
      return new GrpcMessages(masker);
    }
    return new PlainBody(
        masker,
        head.framing() == Framing.LENGTH && !copies
            ? head.headers().getInt(HttpHeaderNames.CONTENT_LENGTH, -1)
            : -1);
  }
}
