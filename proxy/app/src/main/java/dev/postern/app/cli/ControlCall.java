package dev.postern.app.cli;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.net.UrlEscapers;
import dev.postern.control.live.ControlException;
import dev.postern.control.live.ControlJson;
import dev.postern.control.service.Proxies;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.tools.audit.review.Printable;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** A command that makes one call of the control API, and prints its answer. */
abstract class ControlCall implements Callable<Integer> {
  @Mixin private final ControlOptions options = new ControlOptions();

  @Option(names = "--json", description = "Print JSON.")
  private boolean json;

  abstract JsonNode ask(Proxies proxies) throws ControlException;

  /** For a person: the answer, or one item of a list. */
  abstract List<String> describe(JsonNode item);

  @Override
  public final Integer call() throws Misconfigured {
    Proxies proxies = options.proxies(null);
    try {
      JsonNode answer = ask(proxies);
      print(answer);
      if (answer.isArray()) {
        proxies.requireAllAnswered();
      }
      if (answer.isEmpty() && !json) {
        System.err.println("postern: there are none");
      }
      return 0;
    } catch (ControlException e) {
      throw new Misconfigured(Printable.of(String.valueOf(e.getMessage())), e);
    }
  }

  private void print(JsonNode answer) {
    if (json) {
      System.out.println(ControlJson.write(answer));
      return;
    }
    for (JsonNode item : answer.isArray() ? answer : List.of(answer)) {
      describe(item).forEach(line -> System.out.println(Printable.of(line)));
    }
  }

  static ObjectNode body() {
    return ControlJson.MAPPER.createObjectNode();
  }

  static String segment(String id) {
    return UrlEscapers.urlPathSegmentEscaper().escape(id);
  }

  static String text(JsonNode item, String field) {
    return item.path(field).asText();
  }

  static List<String> texts(JsonNode item, String field) {
    return item.path(field).valueStream().map(JsonNode::asText).toList();
  }
}
