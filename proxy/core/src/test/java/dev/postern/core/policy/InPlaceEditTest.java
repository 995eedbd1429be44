package dev.postern.core.policy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.core.refusal.Misconfigured;
import java.time.Duration;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class InPlaceEditTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      0 | allow: [a.test, b.test]                         | allow: [b.test]
      0 | allow: [a.test]                                 | allow: [a.test]; deny: [a.test]
      0 | allow: [a.test]                                 | allow: [{host: a.test, methods: GET, rate: 1/s}]
      0 | allow: [{host: a.test, paths: [/a, /b]}]        | allow: [{host: a.test, paths: [/a]}]
      0 | allow: [{host: a.test, rate: 9/s}]              | allow: [{host: a.test, rate: 2/s}]
      0 | allow: [{preset: github}, a.test]               | allow: [{preset: github}]
      0 | deny: [{host: a.test, paths: [/a]}]             | deny: [{host: a.test, paths: [/a, /b]}]
      0 | mode: audit; allow: [a.test]                    | allow: [a.test]
      2 | allow: [a.test]                                 | allow: [a.test, b.test]
      2 | allow: [{host: a.test, paths: [/a]}]            | allow: [{host: a.test, paths: [/b]}]
      2 | allow: [a.test]                                 | allow: [a.test]; mode: audit
      2 | allow: [a.test]                                 | allow: [a.test]; delegate: ["*"]
      2 | allow: [a.test]; delegate: ["*"]                | delegate: ["*"]
      2 | allow: [{host: a.test, rate: 1/s}, "*.test"]    | allow: ["*.test"]
      2 | mode: audit; allow: [{host: a.test, rate: 1/s}] | mode: audit; allow: []
      2 | allow: [a.test]; deny: [b.test]                 | allow: [a.test]; deny: [b.test]; name: other
      2 | deny: [b.test]; allow: [a.test]                 | deny: [b.test]
      5 | allow: [a.test]; deny: [b.test]                 | allow: [c.test]
      5 | deny: [{host: a.test, paths: [/a, /b]}]         | deny: [{host: a.test, paths: [/a]}]
      5 | allow: [{host: a.test, methods: GET}]           | allow: [b.test, a.test]
      5 | allow: [{host: a.test, paths: /a, rate: 1/s}]   | allow: [{host: a.test, paths: /a}]
      5 | allow: [{host: a.test, git: {push: []}}]        | allow: [a.test]
      """)
  void waitsByHowMuchAnEditLooksLikeHalfAFile(int seconds, String before, String after)
      throws Misconfigured {
    assertThat(InPlaceEdit.quietTime(revision(before), revision(after)))
        .isEqualTo(Duration.ofSeconds(seconds));
  }

  private static Revision.Good revision(String keys) throws Misconfigured {
    return new Revision.Good(Policies.policy(keys.replace("; ", "\n") + "\n"), 0);
  }
}
