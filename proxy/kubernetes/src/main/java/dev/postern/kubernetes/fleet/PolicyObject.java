package dev.postern.kubernetes.fleet;

import com.fasterxml.jackson.core.JsonParser;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.util.DefaultIndenter;
import com.fasterxml.jackson.core.util.DefaultPrettyPrinter;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.policy.PolicyText;
import dev.postern.kubernetes.api.KubeJson;
import java.io.IOException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * An EgressPolicy. Its spec is a policy file's content, and the object's name is the policy's.
 *
 * @param text the spec as indented JSON, which the loader reads as YAML
 */
public record PolicyObject(
    String name, String uid, long generation, PolicyText text, JsonNode status) {
  public static PolicyObject of(JsonNode object) {
    String name = KubeJson.name(object);
    ObjectNode policy = KubeJson.JSON.createObjectNode().put("version", 1);
    if (object.path("spec") instanceof ObjectNode spec) {
      policy.setAll(spec);
    }
    policy.put("name", name);
    DefaultPrettyPrinter lineForEachItem =
        new DefaultPrettyPrinter().withArrayIndenter(new DefaultIndenter("  ", "\n"));
    try {
      String text = KubeJson.JSON.writer(lineForEachItem).writeValueAsString(policy) + "\n";
      return new PolicyObject(
          name,
          object.at("/metadata/uid").asText(),
          object.at("/metadata/generation").asLong(),
          new PolicyText(fileName(name), text, true),
          object.path("status"));
    } catch (JsonProcessingException e) {
      throw new IllegalStateException("a tree can be written", e);
    }
  }

  public static String fileName(String name) {
    return "egresspolicy." + name + ".yaml";
  }

  /** The author never saw the text, so a place in it is given as a field: {@code spec.allow[2]}. */
  public String withFieldPaths(String message) {
    return Pattern.compile(Pattern.quote(text.fileName()) + "(?::([0-9]{1,9}))?")
        .matcher(message)
        .replaceAll(
            place ->
                Matcher.quoteReplacement(
                    place.group(1) == null ? "spec" : fieldOn(Integer.parseInt(place.group(1)))));
  }

  private String fieldOn(int line) {
    try (JsonParser parser = KubeJson.JSON.createParser(text.text())) {
      while (parser.nextToken() != null) {
        if (parser.currentTokenLocation().getLineNr() == line) {
          String pointer = parser.getParsingContext().pathAsPointer().toString();
          return "spec" + pointer.replaceAll("/([0-9]+)(?=/|$)", "[$1]").replace('/', '.');
        }
      }
      return "spec";
    } catch (IOException e) {
      throw new IllegalStateException("the text was written as JSON", e);
    }
  }
}
