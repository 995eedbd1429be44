package dev.postern.engine.secret;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import dev.postern.core.policy.Shape;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Takes the fields that a {@link Shape} names from what a store holds. No error quotes a value. */
public final class SecretParser {
  private static final Pattern PEM_KEY =
      Pattern.compile("-----BEGIN [A-Z0-9 ]*PRIVATE KEY-----([^-]++)-----END");

  /** AWS's key ids have at least this many characters. A shorter one may be a user's name. */
  private static final int DISTINCTIVE_ID = 16;

  /** Loads Jackson only for a secret that needs it. */
  private static final class Json {
    static final ObjectReader READER =
        new ObjectMapper()
            .reader()
            .with(JsonParser.Feature.STRICT_DUPLICATE_DETECTION)
            .with(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);
  }

  private final Map<String, Secret> values = new HashMap<>();
  private final List<Secret> masked = new ArrayList<>();
  private final MonotonicClock time;
  private long endsAt = MonotonicClock.NEVER;

  private SecretParser(MonotonicClock time) {
    this.time = time;
  }

  /** The text is the secret or, if the shape names fields, a JSON object of them. */
  public static FetchedSecret fromText(String text, Shape shape, MonotonicClock time)
      throws SecretUnavailable {
    if (text.length() > SecretValue.MAX_BYTES) {
      throw new SecretUnavailable("the value is longer than 64 KiB");
    }
    if (!shape.isWholeText()) {
      return fromObject(object(text, shape), shape, time);
    }
    SecretParser parser = new SecretParser(time);
    parser.take(shape.fields().get(0), text);
    return parser.result();
  }

  public static FetchedSecret fromObject(JsonNode object, Shape shape, MonotonicClock time)
      throws SecretUnavailable {
    SecretParser parser = new SecretParser(time);
    for (Shape.Field field : shape.fields()) {
      // Stores give null or empty text for an optional field that has no value.
      Optional<JsonNode> value =
          Stream.concat(Stream.of(field.name()), field.aliases().stream())
              .filter(object::hasNonNull)
              .map(object::get)
              .filter(found -> field.required() || !"".equals(found.textValue()))
              .findFirst();
      if (value.isEmpty() && field.required()) {
        throw new SecretUnavailable("the secret has no field " + field.name());
      }
      try {
        if (value.isPresent()) {
          parser.take(field, textOf(value.get()));
        }
      } catch (SecretUnavailable unusable) {
        throw new SecretUnavailable("in the field " + field.name() + ", " + unusable.why());
      }
    }
    return parser.result();
  }

  public static String textOf(JsonNode field) throws SecretUnavailable {
    if (!field.isTextual() && !field.isIntegralNumber()) {
      throw new SecretUnavailable("the value is not a string");
    }
    return field.asText();
  }

  private static JsonNode object(String text, Shape shape) throws SecretUnavailable {
    String problem;
    try {
      JsonNode parsed = Json.READER.readTree(text);
      if (parsed.isObject()) {
        return parsed;
      }
      problem = "it is not a JSON object";
    } catch (JsonProcessingException e) {
      JsonLocation at = e.getLocation();
      problem =
          "it is not JSON, or repeats a key" + (at == null ? "" : ", on line " + at.getLineNr());
    }
    List<String> needed =
        shape.fields().stream().filter(Shape.Field::required).map(Shape.Field::name).toList();
    throw new SecretUnavailable(problem + "; give an object with " + String.join(", ", needed));
  }

  private void take(Shape.Field field, String text) throws SecretUnavailable {
    Shape.Kind kind = field.kind();
    if (kind == Shape.Kind.EXPIRY) {
      endsAt = endOf(text);
    } else if (kind == Shape.Kind.PRIVATE_KEY) {
      values.put(field.name(), Secret.of(text.getBytes(UTF_8)));
      // Every key has the same armour, and the masker joins wrapped lines itself.
      Matcher key = PEM_KEY.matcher(text);
      if (key.find() && !key.group(1).isBlank()) {
        masked.add(Secret.of(key.group(1).replaceAll("\\s+", "").getBytes(UTF_8)));
      }
    } else {
      Secret value = SecretValue.check(text);
      values.put(field.name(), value);
      if (kind == Shape.Kind.SECRET
          || (kind == Shape.Kind.KEY_ID && value.length() >= DISTINCTIVE_ID)) {
        masked.add(value);
      }
    }
  }

  private long endOf(String text) throws SecretUnavailable {
    try {
      return MonotonicClock.endOfUse(
          time.now(), Duration.between(Instant.now(), Instant.parse(text)));
    } catch (DateTimeParseException e) {
      throw new SecretUnavailable("the value is not a time such as 2030-01-31T12:00:00Z");
    }
  }

  private FetchedSecret result() {
    return new FetchedSecret(new SecretFields(values, masked), null, endsAt, 0);
  }
}
