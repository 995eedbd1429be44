package dev.postern.blackbox;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.postern.kit.Lab;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ManualTest {
  private static final Pattern CODE_BLOCK = Pattern.compile("(?ms)^ *```.*?^ *```");
  private static final Pattern RELATIVE_LINK = Pattern.compile("\\]\\((?!\\w+:)([^)\\s]+)\\)");
  private static final Pattern HEADING = Pattern.compile("(?m)^#+ (.+)$");
  private static final Pattern CLASS_NAME = Pattern.compile("`([A-Z][a-z]\\w+)[`.]");
  private static final Pattern READING_STEP =
      Pattern.compile("(?m)^\\| \\d\\. [^|]*\\|([^|]*)\\|([^|]*)\\| ([\\d,]+) \\|$");

  @Test
  void everyRelativeLinkAndAnchorResolves() throws IOException {
    List<Path> pages = new ArrayList<>(pages(Lab.checkout(), 1));
    for (String folder : List.of("docs", "certs", "deploy", "policies")) {
      pages.addAll(pages(Lab.checkout().resolve(folder), Integer.MAX_VALUE));
    }

    List<String> broken = new ArrayList<>();
    for (Path page : pages) {
      for (String link : matches(RELATIVE_LINK, page)) {
        if (!resolves(page, link)) {
          broken.add(Lab.checkout().relativize(page) + ": " + link);
        }
      }
    }

    assertThat(pages).contains(Lab.checkout().resolve("docs/reference/policy.md"));
    assertThat(broken).isEmpty();
  }

  @Test
  void theReviewersGuideNamesRealFilesAndTheirSizes() throws IOException {
    Path guide = Lab.checkout().resolve("docs/internals/architecture.md");
    List<Path> sources = new ArrayList<>();
    for (String folder : List.of("proxy", "tests/src")) {
      try (Stream<Path> files = Files.walk(Lab.checkout().resolve(folder))) {
        files.filter(file -> file.toString().endsWith(".java")).forEach(sources::add);
      }
    }
    assertThat(sources.stream().map(file -> file.getFileName().toString()))
        .containsAll(matches(CLASS_NAME, guide).stream().map(name -> name + ".java").toList());

    List<MatchResult> steps = READING_STEP.matcher(Files.readString(guide)).results().toList();
    assertThat(steps).isNotEmpty();
    for (MatchResult step : steps) {
      int lines = 0;
      for (Path source : sources) {
        Path folder = source.getParent();
        String inPackage = folder.getParent().getFileName() + "." + folder.getFileName();
        String name = source.getFileName().toString().replace(".java", "");
        if (step.group(1).contains(inPackage) && step.group(2).contains("`" + name + "`")) {
          lines += Files.readAllLines(source).size();
        }
      }
      assertThat(Integer.parseInt(step.group(3).replace(",", "")))
          .as(step.group())
          .isCloseTo(lines, withinPercentage(10));
    }
  }

  private static boolean resolves(Path page, String link) throws IOException {
    String[] parts = link.split("#", 2);
    Path target = parts[0].isEmpty() ? page : page.resolveSibling(parts[0]);
    return Files.exists(target)
        && (parts.length == 1
            || matches(HEADING, target).stream()
                .map(ManualTest::anchor)
                .anyMatch(parts[1]::equals));
  }

  /** The anchor that GitHub gives a heading. */
  private static String anchor(String heading) {
    return heading.toLowerCase(Locale.ROOT).replaceAll("[^\\w -]", "").replace(' ', '-');
  }

  private static List<String> matches(Pattern pattern, Path page) throws IOException {
    String prose = CODE_BLOCK.matcher(Files.readString(page)).replaceAll("");
    return pattern.matcher(prose).results().map(match -> match.group(1)).toList();
  }

  private static List<Path> pages(Path folder, int depth) throws IOException {
    try (Stream<Path> files = Files.walk(folder, depth)) {
      return files.filter(file -> file.toString().endsWith(".md")).toList();
    }
  }
}
