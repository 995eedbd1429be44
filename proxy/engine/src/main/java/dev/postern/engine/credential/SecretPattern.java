package dev.postern.engine.credential;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.net.Host;
import dev.postern.core.policy.HostPattern;
import dev.postern.core.policy.Injection;
import dev.postern.engine.credential.SecretBlocks.Block;
import dev.postern.engine.secret.BasicLogin;
import dev.postern.engine.secret.Secret;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * One secret in the encodings that are looked for. Escapes, UTF-16 and wrapped lines are not among
 * them: {@link Unescaper} undoes those in the response.
 *
 * @param hosts where it is looked for; null for wherever its index is used
 * @param ambiguous whether it is so short that a match may be ordinary text
 */
record SecretPattern(List<EncodedForm> forms, @Nullable HostPattern hosts, boolean ambiguous) {
  /** A value that was stored with its scheme, as in {@code Bearer abc}. */
  private static final Pattern WITH_SCHEME = Pattern.compile("([A-Za-z][A-Za-z-]{1,15}) +(\\S+)");

  private static final Pattern LOGIN = Pattern.compile("(?!\\{)([ -9;-~]++):([ -~]*+)");

  /** More than a user's name or a dummy password has. */
  private static final int KEY_BITS = 72;

  /** The secret, and each shorter value within it that an origin would take for the secret. */
  static List<SecretPattern> of(Secret secret, Injection place, HostPattern hosts) {
    byte[] value = secret.reveal();
    Matcher scheme = WITH_SCHEME.matcher(new String(value, ISO_8859_1));
    byte[] token = scheme.matches() ? scheme.group(2).getBytes(ISO_8859_1) : value;
    List<byte[]> keys = keysInLogin(token);
    List<SecretPattern> patterns = new ArrayList<>();
    // A wrapping has public parts, so only all of it counts.
    for (byte[] wrapping : keys.isEmpty() ? List.of(value) : List.of(value, token)) {
      if (!keys.isEmpty() || token.length < value.length) {
        boolean ambiguous = SecretBlocks.of(wrapping).isEmpty();
        patterns.add(
            of(
                wrapping,
                ambiguous ? List.of() : EncodedForm.whole(wrapping).blocks(),
                place,
                hosts));
      }
    }
    for (byte[] key : keys.isEmpty() ? List.of(token) : keys) {
      patterns.add(of(key, SecretBlocks.of(key), place, hosts));
    }
    return patterns;
  }

  /** The pair as it is sent and, with {@code bare}, the password. A match is always masked. */
  static SecretPattern of(BasicLogin login, boolean bare) {
    List<EncodedForm> forms = new ArrayList<>(List.of(EncodedForm.whole(login.token().reveal())));
    if (bare) {
      forms.add(EncodedForm.whole(login.password().reveal()));
    }
    return new SecretPattern(forms, null, false);
  }

  boolean isFor(Host host) {
    return hosts == null || hosts.names(host);
  }

  private static SecretPattern of(
      byte[] value, List<Block> blocks, Injection place, HostPattern hosts) {
    boolean ambiguous = blocks.isEmpty();
    EncodedForm plain = ambiguous ? EncodedForm.whole(value) : new EncodedForm(value, blocks);
    List<EncodedForm> forms = new ArrayList<>();
    addEncodings(plain, forms);
    if (place.basicUser() != null) {
      addEncodings(plain.after((place.basicUser() + ":").getBytes(UTF_8)).base64(0), forms);
    }
    forms.add(plain.unescaped());
    forms.add(plain.unescaped().unescaped());
    forms.add(plain.spelled(b -> b == ' ' ? "+" : Character.toString(b)));
    // A server that reads headers as Latin-1, and answers in UTF-8.
    forms.add(plain.spelled(b -> new String(Character.toString(b).getBytes(UTF_8), ISO_8859_1)));
    if (!ambiguous) {
      forms.add(plain.spelled(b -> Character.toString(b < 0x80 ? Character.toLowerCase(b) : b)));
      forms.add(plain.spelled(b -> Character.toString(b < 0x80 ? Character.toUpperCase(b) : b)));
    }
    Set<ByteBuffer> seen = new HashSet<>();
    forms.removeIf(form -> !seen.add(ByteBuffer.wrap(form.text())));
    return new SecretPattern(List.copyOf(forms), hosts, ambiguous);
  }

  private static void addEncodings(EncodedForm plain, List<EncodedForm> forms) {
    forms.add(plain);
    for (int alignment = 0; alignment < 3; alignment++) {
      EncodedForm base64 = plain.base64(alignment);
      forms.add(base64);
      forms.add(base64.spelled(b -> b == '+' ? "-" : b == '/' ? "_" : Character.toString(b)));
    }
    for (HexFormat hex : List.of(HexFormat.of(), HexFormat.of().withUpperCase())) {
      for (String separator : List.of("", " ", ":")) {
        forms.add(plain.spelled(b -> separator + hex.toHexDigits((byte) b)).without(separator));
      }
    }
  }

  /**
   * The secret halves of a Basic login; none if this is no login. Some services take the key as the
   * user's name, beside a dummy password.
   */
  private static List<byte[]> keysInLogin(byte[] token) {
    Matcher pair;
    try {
      pair = LOGIN.matcher(new String(Base64.getDecoder().decode(token), ISO_8859_1));
    } catch (IllegalArgumentException notBase64) {
      return List.of();
    }
    if (!pair.matches()) {
      return List.of();
    }
    byte[] name = pair.group(1).getBytes(ISO_8859_1);
    byte[] password = pair.group(2).getBytes(ISO_8859_1);
    boolean nameIsKey = SecretBlocks.bits(name) >= KEY_BITS && !pair.group(1).contains("@");
    if (!nameIsKey && password.length > 1) {
      return List.of(password);
    }
    return SecretBlocks.bits(password) < KEY_BITS ? List.of(name) : List.of(name, password);
  }
}
