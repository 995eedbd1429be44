package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Generated policies, reloaded in a sidecar's heap. */
class LargePolicyTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_1);
  static final Postern postern =
      lab.postern("")
          .env("_JAVA_OPTIONS", "-Xmx48m -Xmn8m -XX:+UseSerialGC -XX:+ExitOnOutOfMemoryError")
          .start();

  @Test
  void tenThousandRulesReplaceTenThousand() {
    for (String org : List.of("first", "second", "third")) {
      String rule =
          "  - {name: repo-N, %s, methods: [GET, HEAD], paths: [/repos/%s/repo-N/**]}\n"
              .formatted(api.rule(), org);

      assertThat(postern.reload("allow:\n" + times(10_000, rule)).path("result").asText())
          .isEqualTo("loaded");

      assertThat(outcome("/repos/" + org + "/repo-9999/pulls")).isEqualTo("200");
      assertThat(outcome("/repos/" + org + "/repo-10000/pulls")).isEqualTo("403 path_not_allowed");
    }
  }

  @Test
  void largestPolicyThatLoadsCanBeReplacedByAnother() {
    for (String domain : List.of("a", "b", "c")) {
      JsonNode record = postern.reload("allow:\n" + times(30_000, "  - hN." + domain + ".test\n"));

      assertThat(record.path("result").asText()).as("%s", record).isEqualTo("loaded");
    }
  }

  @Test
  void whatCannotFitIsRefusedAndLaterEditsStillLoad() {
    String good = "allow:\n  - {%s, paths: [/good]}\n".formatted(api.rule());
    postern.reload(good + times(10_000, "  - {host: a.test, paths: [/kept/N/**]}\n"));
    String paths = "&paths [" + times(900, "/a/N/**, ") + "]";
    List<String> tooLarge =
        List.of(
            times(300_000, "  - {host: hN.test, paths: [/N/**]}\n"),
            times(60_000, "  - {host: hN.test, paths: [/N/**]}\n"),
            times(36_000, "  - hN.test\n"),
            times(12_000, "  - {preset: npm, host: a.test/N}\n"),
            "  - {host: a.test, paths: [" + times(200_000, "/N, ") + "]}\n",
            "  - {host: a.test, paths: ['" + times(200_000, "/a N") + "']}\n",
            "  - {host: a.test, paths: "
                + paths
                + "}\n"
                + times(900, "  - {host: hN.test, paths: *paths}\n"));

    for (String rules : tooLarge) {
      JsonNode record = postern.reload("allow:\n" + rules);

      assertThat(record.path("error").asText()).contains("too large for a heap of");
      assertThat(outcome("/good")).isEqualTo("200");
    }
    assertThat(postern.reload("allow:\n" + times(10_000, "  - {hots: hN.test}\n")).toString())
        .contains("did you mean");
    postern.reload("allow: []\n");
    assertThat(outcome("/good")).isEqualTo("403 host_not_allowed");
  }

  private static String outcome(String path) {
    return postern.sandbox().get(api, path).outcome();
  }

  /** The text, over and over, with a number for each N. */
  private static String times(int count, String text) {
    return IntStream.range(0, count)
        .mapToObj(i -> text.replace("N", Integer.toString(i)))
        .collect(Collectors.joining());
  }
}
