package dev.postern.mint;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.MissingNode;
import dev.postern.engine.secret.BasicLogin;
import dev.postern.engine.secret.Secret;
import dev.postern.engine.secret.SecretUnavailable;
import dev.postern.engine.secret.SecretValue;
import dev.postern.engine.upstream.OwnCalls;
import java.time.Duration;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** An issuer's JSON. An error shows only its ordinary words, since it may quote a secret. */
final class IssuerAnswer {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final List<String> EXPLANATIONS =
      List.of("/error", "/error_description", "/message", "/details", "/errors/0/message");
  private static final Pattern WORD =
      Pattern.compile("['\"(]*+(?:[A-Z]?[a-z_]{1,24}|[A-Z]{1,4}|GitHub)['\").,:]*+");
  private static final int MAX_WORDS = 40;

  /** Statuses by which an issuer fails to decide, as opposed to deciding against. */
  private static final Set<Integer> BUSY = Set.of(408, 429);

  private final int status;
  private final JsonNode body;
  private final Collection<Secret> sent;

  /** {@code sent} are the secrets that the call carried. */
  IssuerAnswer(OwnCalls.Answer answer, Collection<Secret> sent) {
    this.status = answer.status();
    this.body = parse(answer.body());
    this.sent = sent;
  }

  static String text(Secret secret) {
    return new String(secret.reveal(), UTF_8);
  }

  static String basic(String user, Secret password) {
    return "Basic " + text(BasicLogin.of(user, password).token());
  }

  /** The first of these fields that a successful answer has. */
  Secret token(String... fields) throws SecretUnavailable {
    for (String field : fields) {
      Secret token = find(field);
      if (token != null) {
        return token;
      }
    }
    throw refusal(status / 100 == 2 ? " with no " + fields[0] : "");
  }

  @Nullable Secret find(String field) throws SecretUnavailable {
    String value = body.path(field).textValue();
    try {
      return status / 100 != 2 || value == null || value.isEmpty()
          ? null
          : SecretValue.check(value);
    } catch (SecretUnavailable unusable) {
      throw new SecretUnavailable("in the issuer's " + field + ", " + unusable.why());
    }
  }

  /** Some issuers give the number as text, and some give 0 for a token that does not expire. */
  Duration expiresIn(Duration otherwise) {
    long seconds = body.path("expires_in").asLong();
    return seconds > 0 ? Duration.ofSeconds(seconds) : otherwise;
  }

  Duration timeUntil(String field) throws SecretUnavailable {
    try {
      return Duration.between(Instant.now(), Instant.parse(body.path(field).asText()));
    } catch (DateTimeParseException e) {
      throw new SecretUnavailable("the issuer's " + field + " is not a time");
    }
  }

  SecretUnavailable refusal(String detail) {
    String said =
        EXPLANATIONS.stream()
            .map(pointer -> body.at(pointer).asText(""))
            .filter(text -> !text.isEmpty())
            .map(this::ordinaryWords)
            .collect(Collectors.joining(": "));
    String why =
        "the issuer answered "
            + status
            + (status / 100 == 3 ? ", and no redirect is followed" : detail)
            + (said.isEmpty() ? "" : " (" + said + ")");
    return status / 100 == 4 && !BUSY.contains(status)
        ? SecretUnavailable.withdrawn(why)
        : new SecretUnavailable(why);
  }

  /** Ids and times go too, so that a failure which repeats is logged as one. */
  private String ordinaryWords(String text) {
    String rest = text;
    for (Secret secret : sent) {
      rest = rest.replace(text(secret), "*");
    }
    return Arrays.stream(rest.strip().split("\\s+", MAX_WORDS + 1))
        .map(word -> WORD.matcher(word).matches() ? word : "*")
        .collect(Collectors.joining(" "));
  }

  private static JsonNode parse(String text) {
    try {
      return JSON.readTree(text);
    } catch (JsonProcessingException notJson) {
      return MissingNode.getInstance();
    }
  }
}
