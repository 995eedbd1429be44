package dev.postern.tools.audit.review;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.net.Sha256;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.Pem;
import java.nio.file.Path;
import java.util.Base64;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.bouncycastle.math.ec.rfc8032.Ed25519;
import org.jspecify.annotations.Nullable;

/** The keys that checkpoints may be signed with, by their ids. */
public final class PublicKeys {
  /** What precedes the 32 key bytes in a SubjectPublicKeyInfo (RFC 8410). */
  private static final Pattern ED25519 = Pattern.compile("302a300506032b6570032100([0-9a-f]{64})");

  private static final Pattern SIGNED =
      Pattern.compile(",\"key\":\"([0-9a-f]{16})\",.*(,\"sig\":\"([A-Za-z0-9+/]{85}[AQgw]==)\"})$");

  private final Map<String, byte[]> keys = new HashMap<>();

  private PublicKeys() {}

  public static PublicKeys read(List<Path> files) throws Misconfigured {
    PublicKeys all = new PublicKeys();
    for (Path file : files) {
      List<byte[]> encoded = Pem.read(file, "the public key").encodedPublicKeys();
      if (encoded.isEmpty()) {
        throw new Misconfigured(
            file
                + ": holds no PEM public key (BEGIN PUBLIC KEY); give the state folder's audit.pub");
      }
      for (byte[] der : encoded) {
        Matcher key = ED25519.matcher(HexFormat.of().formatHex(der));
        if (!key.matches()) {
          throw new Misconfigured(
              file + ": the key is not Ed25519; give the state folder's audit.pub");
        }
        all.keys.put(Sha256.hex(der).substring(0, 16), HexFormat.of().parseHex(key.group(1)));
      }
    }
    return all;
  }

  boolean isEmpty() {
    return keys.isEmpty();
  }

  /** What is wrong with a checkpoint's line, or null. */
  @Nullable String fault(String line) {
    Matcher signed = SIGNED.matcher(line);
    if (line.length() > 1024 || !signed.find()) {
      return "the checkpoint has no signature";
    }
    byte[] key = keys.get(signed.group(1));
    if (key == null) {
      return "the checkpoint is signed by key "
          + signed.group(1)
          + ", which was not given: the wrong --key, or a chain that was signed again";
    }
    byte[] message = line.substring(0, signed.start(2)).getBytes(UTF_8);
    return Ed25519.verify(
            Base64.getDecoder().decode(signed.group(3)), 0, key, 0, message, 0, message.length)
        ? null
        : "the signature is wrong: this checkpoint was changed, or records since the last good one were rewritten";
  }
}
