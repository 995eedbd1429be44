package dev.postern.tools.policy.lint;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.tools.policy.lint.Finding.Severity;

/** How a check is printed. */
public enum CheckFormat {
  TEXT,
  JSON,
  /** Workflow commands, which GitHub Actions shows on a pull request's lines. */
  GITHUB;

  public String render(Check check, boolean strict) {
    if (this == JSON) {
      return json(check, strict).toPrettyString() + "\n";
    }
    StringBuilder text = new StringBuilder();
    for (Finding finding : check.findings()) {
      text.append(Terminal.line(this == GITHUB ? annotation(finding) : sentence(finding)));
    }
    return text.append(Terminal.line(summary(check, strict))).toString();
  }

  private static String sentence(Finding finding) {
    return "%s: %s: %s [%s]"
        .formatted(finding.place(), finding.severity().text(), finding.message(), finding.code());
  }

  private static String summary(Check check, boolean strict) {
    return "%s: %s, %s, %s, %s"
        .formatted(
            check.passes(strict) ? "ok" : "failed",
            counted(check.files(), "file"),
            counted(check.tests(), "test"),
            counted(check.count(Severity.ERROR), "error"),
            counted(check.count(Severity.WARNING), "warning"));
  }

  private static String counted(long count, String noun) {
    return count + " " + noun + (count == 1 ? "" : "s");
  }

  private static String annotation(Finding finding) {
    int line = finding.location().line();
    return "::%s file=%s%s,title=%s::%s"
        .formatted(
            finding.severity() == Severity.NOTE ? "notice" : finding.severity().text(),
            data(finding.location().file().replaceFirst("^\\./", ""))
                .replace(":", "%3A")
                .replace(",", "%2C"),
            line == 0 ? "" : ",line=" + line,
            finding.code(),
            data(finding.message()));
  }

  private static String data(String text) {
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A");
  }

  private static ObjectNode json(Check check, boolean strict) {
    ObjectNode result =
        JsonNodeFactory.instance
            .objectNode()
            .put("ok", check.passes(strict))
            .put("files", check.files())
            .put("tests", check.tests())
            .put("errors", check.count(Severity.ERROR))
            .put("warnings", check.count(Severity.WARNING));
    ArrayNode findings = result.putArray("findings");
    for (Finding finding : check.findings()) {
      ObjectNode item = findings.addObject().put("file", finding.location().file());
      if (finding.location().line() > 0) {
        item.put("line", finding.location().line());
      }
      item.put("severity", finding.severity().text())
          .put("code", finding.code())
          .put("message", finding.message());
    }
    return result;
  }
}
