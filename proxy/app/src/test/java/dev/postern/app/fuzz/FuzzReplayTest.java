package dev.postern.app.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/** Every seed, and every input that once broke a parser, goes through its fuzz target. */
class FuzzReplayTest {
  private static final Path INPUTS = Path.of("../tests/fuzz");

  @TestFactory
  List<DynamicTest> seedsAndFindings() throws IOException, ReflectiveOperationException {
    List<DynamicTest> tests = new ArrayList<>();
    for (String name :
        List.of(
            "Host",
            "Path",
            "Policy",
            "Git",
            "Hello",
            "Scrubber",
            "Audit",
            "Verify",
            "Mcp",
            "Graphql",
            "Llm",
            "Override",
            "Name",
            "Forwarded",
            "Token",
            "Sigv4",
            "Usage",
            "Frames",
            "Coding")) {
      Method target =
          Class.forName("dev.postern.app.fuzz." + name + "Target")
              .getMethod("fuzzerTestOneInput", byte[].class);
      try (Stream<Path> files =
          Files.list(INPUTS.resolve(name.toLowerCase(Locale.ROOT)).resolve("inputs"))) {
        List<Path> inputs = files.sorted().toList();
        assertThat(inputs).as(name).isNotEmpty();
        for (Path input : inputs) {
          tests.add(
              DynamicTest.dynamicTest(
                  name + " " + input.getFileName(),
                  () -> target.invoke(null, (Object) Files.readAllBytes(input))));
        }
      }
    }
    return tests;
  }
}
