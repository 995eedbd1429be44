package dev.postern.kit;

import static dev.postern.kit.Steps.unchecked;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.util.List;
import java.util.regex.Pattern;

/** Takes code from a page of the manual, so that a test runs what a reader would copy. */
public record Recipes(String page) {
  /** The one fenced block that holds this text. */
  public String block(String text) {
    return only("(?ms)^```\\w+\\n(.*?)^```", text);
  }

  /** The one span of inline code that holds this text. */
  public String span(String text) {
    return only("`([^`\\n]+)`", text);
  }

  private String only(String regex, String text) {
    String markdown = unchecked(() -> Files.readString(Lab.checkout().resolve(page)));
    List<String> found =
        Pattern.compile(regex)
            .matcher(markdown)
            .results()
            .map(match -> match.group(1))
            .filter(code -> code.contains(text))
            .toList();
    assertThat(found).as("code with %s in %s", text, page).hasSize(1);
    return found.get(0);
  }
}
