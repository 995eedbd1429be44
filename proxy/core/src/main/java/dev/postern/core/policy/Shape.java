package dev.postern.core.policy;

import java.util.List;

/** What is taken from a stored secret: its whole text, or named fields of a JSON object. */
public record Shape(List<Field> fields) {
  /** The name of a secret's only value. */
  public static final String SECRET = "secret";

  public static final Shape VALUE = named(List.of(SECRET));
  public static final Shape PRIVATE_KEY = new Shape(List.of(Field.of(SECRET, Kind.PRIVATE_KEY)));

  /** As Vault's AWS engine, a credentials file and {@code credential_process} name them. */
  static final Shape AWS_KEYS =
      new Shape(
          List.of(
              Field.of("access_key", Kind.KEY_ID).or("aws_access_key_id", "AccessKeyId"),
              Field.of("secret_key", Kind.SECRET).or("aws_secret_access_key", "SecretAccessKey"),
              Field.of("session_token", Kind.SECRET)
                  .or("security_token", "aws_session_token", "SessionToken")
                  .ifPresent(),
              Field.of("Expiration", Kind.EXPIRY).ifPresent()));

  static final Shape GOOGLE_KEY_FILE =
      new Shape(
          List.of(
              Field.of("client_email", Kind.PUBLIC),
              Field.of("private_key", Kind.PRIVATE_KEY),
              Field.of("private_key_id", Kind.PUBLIC).ifPresent(),
              Field.of("token_uri", Kind.PUBLIC).ifPresent()));

  /** Decides how a field is checked, and whether it is masked. */
  public enum Kind {
    SECRET,
    /** PEM, over several lines. */
    PRIVATE_KEY,
    /** Names a key, and is worthless without it. Masked unless it could be an ordinary word. */
    KEY_ID,
    PUBLIC,
    /** When the other fields stop working. */
    EXPIRY
  }

  /** {@code aliases} are other names under which a store may keep the field. */
  public record Field(String name, List<String> aliases, Kind kind, boolean required) {
    static Field of(String name, Kind kind) {
      return new Field(name, List.of(), kind, true);
    }

    Field or(String... others) {
      return new Field(name, List.of(others), kind, required);
    }

    Field ifPresent() {
      return new Field(name, aliases, kind, false);
    }
  }

  public static Shape named(List<String> names) {
    return new Shape(
        names.stream().distinct().sorted().map(name -> Field.of(name, Kind.SECRET)).toList());
  }

  /** Each request looks its secret up by this, and a secret has few shapes. */
  @Override
  public int hashCode() {
    return fields.size();
  }

  public boolean isWholeText() {
    return fields.size() == 1 && fields.get(0).name().equals(SECRET);
  }
}
