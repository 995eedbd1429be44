package dev.postern.aws;

import static java.util.Objects.requireNonNull;

import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import dev.postern.core.policy.SecretRef;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.credential.PendingCredential;
import dev.postern.engine.http.BodyFilter;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.secret.SecretFields;
import io.netty.buffer.ByteBuf;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** One request to sign. Its body is held only if its hash is needed and the client gave none. */
final class SignedRequest implements PendingCredential {
  static final String CONTENT_HASH = "x-amz-content-sha256";

  private static final String UNSIGNED = "UNSIGNED-PAYLOAD";
  private static final String SIGNED_CHUNKS = "STREAMING-AWS4-HMAC-SHA256-PAYLOAD";
  private static final Pattern KNOWN_HASH =
      Pattern.compile(
          "[0-9a-f]{64}|UNSIGNED-PAYLOAD|STREAMING-UNSIGNED-PAYLOAD-TRAILER|"
              + SIGNED_CHUNKS
              + "(?:-TRAILER)?");
  private static final String EMPTY_HASH = sha256();

  private final SecretRef source;
  private final Scope scope;
  private final boolean presigned;
  private final NewKeyCalls newKeys;
  private @Nullable String contentHash;
  private @Nullable BodyFilter chunks;

  SignedRequest(SecretRef source, RequestHead head, Scope scope, List<String> allowNewKeys)
      throws Refused {
    Signature.requireSignable(head);
    this.source = source;
    this.scope = scope;
    presigned = !Presigned.credentials(head.target()).isEmpty();
    newKeys = new NewKeyCalls(head, scope, allowNewKeys);
    contentHash = statedHash(head, scope);
  }

  @Override
  public SecretRef source() {
    return source;
  }

  @Override
  public boolean needsBody() {
    return contentHash == null || newKeys.needsBody();
  }

  @Override
  public void readBody(ByteBuf body) throws Refused {
    newKeys.checkBody(body);
    if (contentHash == null) {
      contentHash = sha256(body.nioBuffers());
    }
  }

  @Override
  public RequestHead attach(RequestHead sent, SecretFields keys) throws Refused {
    RequestHead head =
        presigned ? sent.withTarget(Presigned.withoutSignature(sent.target())) : sent;
    String hash = requireNonNull(contentHash);
    head.headers().set(CONTENT_HASH, hash);
    Signature signature = Signature.addTo(head, scope, keys);
    if (hash.startsWith(SIGNED_CHUNKS) && !head.bodyless()) {
      chunks = new SignedChunks(signature, hash.endsWith("-TRAILER"));
    }
    return head;
  }

  @Override
  public @Nullable BodyFilter uploadFilter() {
    return chunks;
  }

  /** AWS answers 403 to an old key, but also to a forbidden call, which must not cost a lease. */
  @Override
  public boolean isRejection(int status, SecretFields used) {
    return status == 401 || (status == 403 && !used.isLeased());
  }

  /** The server checks a stated hash against the body, so the client's word is enough. */
  private static @Nullable String statedHash(RequestHead head, Scope scope) throws Refused {
    List<String> stated = head.headers().getAll(CONTENT_HASH);
    if (stated.isEmpty()) {
      return head.bodyless() ? EMPTY_HASH : scope.isS3() ? UNSIGNED : null;
    }
    if (stated.size() > 1 || !KNOWN_HASH.matcher(stated.get(0)).matches()) {
      throw Refused.badRequest(
          "The proxy cannot sign this kind of body: see its " + CONTENT_HASH + " header.");
    }
    return stated.get(0);
  }

  private static String sha256(ByteBuffer... parts) {
    Hasher hasher = Hashing.sha256().newHasher();
    for (ByteBuffer part : parts) {
      hasher.putBytes(part);
    }
    return hasher.hash().toString();
  }
}
