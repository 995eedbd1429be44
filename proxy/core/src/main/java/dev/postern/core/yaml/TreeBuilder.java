package dev.postern.core.yaml;

import dev.postern.core.refusal.Misconfigured;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.yaml.snakeyaml.events.AliasEvent;
import org.yaml.snakeyaml.events.CollectionStartEvent;
import org.yaml.snakeyaml.events.Event;
import org.yaml.snakeyaml.events.NodeEvent;
import org.yaml.snakeyaml.events.ScalarEvent;
import org.yaml.snakeyaml.nodes.NodeId;
import org.yaml.snakeyaml.nodes.Tag;
import org.yaml.snakeyaml.parser.Parser;
import org.yaml.snakeyaml.resolver.Resolver;

/** Builds one document's nodes from the parser's events, within a fifth of the heap. */
final class TreeBuilder {
  static final String NO_SUCH_ANCHOR =
      "YAML reads a leading * as an alias, and no such anchor exists (quote it, as in \"*.example.com\")";

  private static final int MAX_DEPTH = 50;

  private static final int NODE_BYTES = 28;
  private static final int STRING_BYTES = 44;
  private static final int LIST_BYTES = 40;
  private static final int ANCHOR_BYTES = 160;

  // What a reader may make of one list or one text before it can charge for the result.
  private static final int WORKING_BYTES_PER_ITEM = 256;
  private static final int WORKING_BYTES_PER_CHARACTER = 64;

  private final String name;
  private final Parser parser;
  private final Resolver resolver = new Resolver();
  private final MemoryBudget budget = new MemoryBudget(MemoryBudget.HEAP / 5);

  /** Empty while the anchored value is still being read. */
  private final Map<String, Optional<Node>> anchors = new HashMap<>();

  private final Set<Node> anchored = Collections.newSetFromMap(new IdentityHashMap<>());

  /** By hash. Rules repeat their keys, hosts and methods, which are then held once. */
  private final String[] recentTexts = new String[1024];

  TreeBuilder(String name, Parser parser) {
    this.name = name;
    this.parser = parser;
  }

  Node document() throws Misconfigured {
    parser.getEvent(); // The start of the stream.
    if (parser.getEvent().is(Event.ID.StreamEnd)) {
      throw Composer.problem(name, 1, "the file is empty (start it with \"version: 1\")");
    }
    Node root = node(0);
    parser.getEvent(); // The end of the document.
    if (!parser.checkEvent(Event.ID.StreamEnd)) {
      throw problem(
          parser.getEvent(), "a second YAML document starts here (put it in a file of its own)");
    }
    return root;
  }

  boolean isAnchored(Node node) {
    return anchored.contains(node);
  }

  private Node node(int depth) throws Misconfigured {
    NodeEvent event = (NodeEvent) parser.getEvent();
    budget.charge(NODE_BYTES);
    String anchor = event.getAnchor();
    if (event instanceof AliasEvent) {
      if (!anchors.containsKey(anchor)) {
        throw problem(event, NO_SUCH_ANCHOR);
      }
      return anchors
          .get(anchor)
          .orElseThrow(
              () -> problem(event, "this value holds itself through an alias (remove the alias)"));
    }
    if (depth > MAX_DEPTH) {
      throw problem(event, "this value is nested more than 50 levels deep (flatten it)");
    }
    if (anchor != null) {
      budget.charge(ANCHOR_BYTES + anchor.length());
      anchors.put(anchor, Optional.empty());
    }
    Node node =
        event instanceof ScalarEvent scalar
            ? scalar(scalar)
            : collection((CollectionStartEvent) event, depth);
    if (anchor != null) {
      // A value inside this one may have taken the anchor over.
      anchors.replace(anchor, Optional.empty(), Optional.of(node));
      anchored.add(node);
    }
    return node;
  }

  private Node scalar(ScalarEvent event) throws Misconfigured {
    String text = shared(event.getValue());
    Tag tag = writtenTag(event, event.getTag());
    if (tag == null) {
      tag = resolver.resolve(NodeId.scalar, text, event.getImplicit().canOmitTagInPlainScalar());
    }
    return new Node.Scalar(
        line(event),
        text,
        event.isPlain(),
        text.isEmpty() || tag.equals(Tag.NULL),
        tag.equals(Tag.MERGE));
  }

  private Node collection(CollectionStartEvent start, int depth) throws Misconfigured {
    writtenTag(start, start.getTag());
    budget.charge(LIST_BYTES);
    boolean mapping = start.is(Event.ID.MappingStart);
    List<Node> nodes = new ArrayList<>();
    while (!parser.checkEvent(mapping ? Event.ID.MappingEnd : Event.ID.SequenceEnd)) {
      nodes.add(node(depth + 1));
      budget.requireAtMostLimit((long) nodes.size() * WORKING_BYTES_PER_ITEM);
    }
    parser.getEvent();
    return mapping
        ? new Node.Mapping(line(start), List.copyOf(nodes))
        : new Node.Sequence(line(start), List.copyOf(nodes));
  }

  /** Only YAML's own tags pass, such as {@code !!str}. */
  private @Nullable Tag writtenTag(Event event, @Nullable String written) throws Misconfigured {
    if (written == null || written.equals("!")) {
      return null;
    }
    for (Tag standard : Tag.standardTags) {
      if (standard.getValue().equals(written)) {
        return standard;
      }
    }
    throw problem(
        event, "YAML reads a leading ! as a tag, and tags are not supported (remove or quote it)");
  }

  private String shared(String text) {
    int slot = Math.floorMod(text.hashCode(), recentTexts.length);
    if (!text.equals(recentTexts[slot])) {
      budget.requireAtMostLimit((long) text.length() * WORKING_BYTES_PER_CHARACTER);
      budget.charge(STRING_BYTES + YamlFile.bytesOf(text));
      recentTexts[slot] = text;
    }
    return recentTexts[slot];
  }

  private Misconfigured problem(Event event, String message) {
    return Composer.problem(name, line(event), message);
  }

  private static int line(Event event) {
    return event.getStartMark().getLine() + 1;
  }
}
