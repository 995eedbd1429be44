package dev.postern.core.yaml;

import dev.postern.core.net.Host;
import dev.postern.core.refusal.Misconfigured;
import java.util.IdentityHashMap;
import java.util.regex.Pattern;
import org.slf4j.LoggerFactory;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.error.Mark;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.parser.ParserImpl;
import org.yaml.snakeyaml.reader.ReaderException;

/** Turns text into a node tree of bounded size, or into one line that says why not. */
final class Composer {
  private static final int MAX_VALUES = 1_000_000;

  private static final Pattern NOT_SYNTAX = Pattern.compile("(^| )(#|(reason|contact): ).*");

  private final Decoded source;
  private final IdentityHashMap<Node, Integer> anchoredSizes = new IdentityHashMap<>();
  private boolean warned;

  Composer(Decoded source) {
    this.source = source;
  }

  Node compose() throws Misconfigured {
    Lookahead text = new Lookahead(source.text());
    LoaderOptions options = new LoaderOptions();
    options.setCodePointLimit(YamlFile.MAX_BYTES);
    TreeBuilder tree = new TreeBuilder(source.name(), new ParserImpl(text.stream, options));
    Node root;
    try {
      root = tree.document();
    } catch (MarkedYAMLException e) {
      blameTypography(e);
      throw explain(e);
    } catch (ReaderException e) {
      throw source.problem(
          source.text().indexOf(e.getCodePoint()),
          "the file holds a control character (remove it)");
    } catch (YAMLException e) {
      throw problem(
          text.stream.getLine() + 1,
          text.exceeded()
              ? "a word or comment here is longer than 100,000 characters (shorten it)"
              : "not valid YAML: " + e.getMessage());
    }
    expandedSize(root, tree);
    return root;
  }

  /** A pasted look-alike at or just before a syntax error is its likely cause. */
  private void blameTypography(MarkedYAMLException e) throws Misconfigured {
    Mark mark = e.getProblemMark();
    int last = mark == null ? 0 : mark.getLine();
    int line = Math.max(0, last - 2);
    for (String text : source.text().lines().limit(last + 1L).skip(line).toList()) {
      line++;
      String objection = Typography.objection(NOT_SYNTAX.matcher(text).replaceFirst(""));
      if (objection != null) {
        throw problem(line, objection);
      }
    }
  }

  private void checkText(Node.Scalar scalar) throws Misconfigured {
    String objection = Typography.objection(scalar.text());
    if (objection != null) {
      throw problem(scalar.line(), objection);
    }
    // With letters lost, a deny rule would be about some other host or path.
    if (source.lossy() && !Host.isAscii(scalar.text())) {
      throw problem(
          scalar.line(),
          "the file is not UTF-8, so the letters of this value are in doubt (save it as UTF-8)");
    }
  }

  private static boolean isProse(Node key) {
    return key instanceof Node.Scalar word && Typography.PROSE_KEYS.contains(word.text());
  }

  private void warnOfLostLetters(Node.Scalar prose) {
    if (source.lossy() && !warned && !Host.isAscii(prose.text())) {
      warned = true;
      LoggerFactory.getLogger(Composer.class)
          .warn(
              YamlFile.line(
                  new Location(source.name(), prose.line()),
                  "the file is not UTF-8, so some letters of this text are lost (save it as UTF-8)"));
    }
  }

  private Misconfigured explain(MarkedYAMLException e) {
    String context = String.valueOf(e.getContext());
    String problem = String.valueOf(e.getProblem());
    Mark mark = e.getProblemMark();
    int line = mark == null ? 1 : mark.getLine() + 1;
    if (context.contains("an alias")) {
      return problem(line, TreeBuilder.NO_SUCH_ANCHOR);
    }
    if (problem.contains("character '`'")) {
      return problem(line, "a backtick cannot start a value (remove Markdown's ``` lines)");
    }
    if (problem.contains("(TAB)")) {
      return problem(line, "YAML does not allow a tab here (indent with spaces)");
    }
    if (problem.contains("sequence entries are not allowed")) {
      return problem(
          line,
          "YAML reads this - as the start of a list (put each item on a line of its own, or write \"-\" for a dash)");
    }
    Mark start = e.getContextMark();
    if (start != null && (context.contains("flow") || context.contains("quoted"))) {
      return problem(
          start.getLine() + 1,
          "not valid YAML: "
              + problem
              + " on line "
              + line
              + " (close the bracket or quote that opens here, and quote values that hold { } [ ] or a comma)");
    }
    if (start != null && context.contains("simple key")) {
      line = start.getLine() + 1;
    }
    return problem(
        line, "not valid YAML: " + problem + " (check the indentation, colons and quotes)");
  }

  private int expandedSize(Node node, TreeBuilder tree) throws Misconfigured {
    Integer known = anchoredSizes.get(node);
    if (known != null) {
      return known;
    }
    long size = 1;
    if (node instanceof Node.Scalar scalar) {
      checkText(scalar);
    } else if (node instanceof Node.Sequence sequence) {
      for (Node item : sequence.items()) {
        size += expandedSize(item, tree);
      }
    } else if (node instanceof Node.Mapping mapping) {
      for (int i = 0; i < mapping.size(); i++) {
        size += expandedSize(mapping.key(i), tree);
        if (isProse(mapping.key(i)) && mapping.value(i) instanceof Node.Scalar prose) {
          warnOfLostLetters(prose);
          size++;
        } else {
          size += expandedSize(mapping.value(i), tree);
        }
      }
    }
    if (size > MAX_VALUES) {
      throw problem(
          node.line(),
          "this holds more than a million values once aliases are expanded (use fewer)");
    }
    if (tree.isAnchored(node)) {
      anchoredSizes.put(node, (int) size);
    }
    return (int) size;
  }

  private Misconfigured problem(int line, String message) {
    return problem(source.name(), line, message);
  }

  static Misconfigured problem(String name, int line, String message) {
    return new Misconfigured(
        YamlFile.line(new Location(name, line), new PastedSecrets(message).hiddenIn(message)));
  }
}
