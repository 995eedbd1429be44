package dev.postern.engine.secret;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.util.Base64;

/** Postern's own login at another proxy. {@code token} is the pair as Basic encodes it. */
public record BasicLogin(String user, Secret password, Secret token) {
  public static BasicLogin of(String user, Secret password) {
    var pair = new ByteArrayOutputStream();
    pair.writeBytes((user + ":").getBytes(UTF_8));
    pair.writeBytes(password.reveal());
    return new BasicLogin(
        user, password, Secret.of(Base64.getEncoder().encode(pair.toByteArray())));
  }
}
