package dev.postern.core.policy;

import dev.postern.core.operation.Operation;
import dev.postern.core.refusal.Reason;
import dev.postern.core.yaml.Location;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An entry of {@code tests}. What is null is not compared.
 *
 * @param credential a credential's name, or {@link #NO_CREDENTIAL}
 * @param reason a reason's code
 * @param operations what the request's body asks for
 */
public record Expectation(
    Location location,
    String method,
    String url,
    List<Operation> operations,
    boolean allowed,
    boolean asks,
    @Nullable String credential,
    @Nullable String reason,
    @Nullable String rule) {
  public static final String NO_CREDENTIAL = "none";

  /** Those that a method, a URL and operations can lead to. */
  private static final String[] REASONS =
      Stream.of(
              Reason.BAD_REQUEST,
              Reason.HOST_NOT_ALLOWED,
              Reason.METHOD_NOT_ALLOWED,
              Reason.PATH_NOT_ALLOWED,
              Reason.DENIED_BY_RULE,
              Reason.RULE_EXPIRED,
              Reason.PRIVATE_ADDRESS,
              Reason.CLEARTEXT_CREDENTIAL,
              Reason.GIT_REF_NOT_ALLOWED,
              Reason.OPERATION_NOT_ALLOWED)
          .map(Reason::code)
          .toArray(String[]::new);

  /** Null only after a problem was noted. */
  static @Nullable Expectation read(YamlValue item, Set<String> credentials) {
    YamlMap map =
        item.map("request", "operations", "arguments", "expect", "credential", "reason", "rule");
    String request = map.require("request").text();
    Map<String, List<String>> arguments = new HashMap<>();
    map.get("arguments")
        .entries()
        .forEach((name, values) -> arguments.put(name, values.listOf(text -> text)));
    List<Operation> operations =
        map.get("operations").listOf(text -> Operation.parse(text).with(arguments));
    String expect = map.require("expect").oneOf("allow", "ask", "deny");
    String credential = credential(map.get("credential"), credentials);
    String reason = map.get("reason").oneOf(REASONS);
    String rule = PolicyReader.oneLine(map.get("rule"));
    boolean allowed = expect != null && !expect.equals("deny");
    if (allowed && reason != null) {
      map.get("reason").problem("an allowed request has no reason (remove it, or expect deny)");
    }
    if ("deny".equals(expect) && credential != null && !credential.equals(NO_CREDENTIAL)) {
      map.get("credential")
          .problem("a denied request gets no credential (remove it, or expect allow)");
    }
    if (request == null) {
      return null;
    }
    String[] words = request.strip().split("\\s+", 2);
    if (words.length != 2 || !Urls.isWellFormed(words[0], words[1])) {
      map.get("request")
          .problem("this is not a method and a whole URL (write \"GET https://example.com/path\")");
      return null;
    }
    return new Expectation(
        item.location(),
        words[0],
        words[1],
        operations,
        allowed,
        "ask".equals(expect),
        credential,
        reason,
        rule);
  }

  private static @Nullable String credential(YamlValue value, Set<String> declared) {
    String name = value.text();
    if (!NO_CREDENTIAL.equals(name)) {
      RuleReader.checkDeclared(value, name, declared, "write none");
    } else if (declared.contains(name)) {
      value.problem("in a test, \"none\" means no credential (rename the credential)");
    }
    return name;
  }
}
