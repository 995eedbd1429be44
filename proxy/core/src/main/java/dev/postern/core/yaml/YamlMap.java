package dev.postern.core.yaml;

import java.util.Collection;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Keys and their values, with merge keys ({@code <<}) applied and repeated keys reported. */
public final class YamlMap {
  private static final int MAX_MERGE_DEPTH = 50;

  private final YamlFile file;
  private final YamlValue owner;
  private final boolean readable;
  private final Map<String, YamlValue> entries = new LinkedHashMap<>();
  private final Set<String> hints = new HashSet<>();

  YamlMap(YamlFile file, YamlValue owner, Node.@Nullable Mapping node) {
    this.file = file;
    this.owner = owner;
    readable = node != null;
    if (node != null) {
      add(node, 0);
    }
  }

  /** The key's value. For a key that is not there, a value that reads as null or as empty. */
  public YamlValue get(String key) {
    YamlValue value = entries.get(key);
    return value != null ? value : new YamlValue(file, '"' + key + '"', null, owner.location());
  }

  /** As {@link #get}, but a missing key is a problem, unless it was just reported as mistyped. */
  public YamlValue require(String key) {
    if (readable && !has(key) && !hints.contains(Spelling.hint(key, List.of(key)))) {
      owner.problem("\"" + key + "\" is missing (add it)");
    }
    return get(key);
  }

  public boolean has(String key) {
    return entries.containsKey(key);
  }

  Map<String, YamlValue> entries() {
    return Collections.unmodifiableMap(entries);
  }

  void allowOnly(Collection<String> keys) {
    entries.forEach(
        (key, value) -> {
          if (!keys.contains(key)) {
            String hint = Spelling.hint(key, keys);
            hints.add(hint);
            value.problem("unknown key \"" + key + "\" (" + hint + ")");
          }
        });
  }

  /** A mapping's own keys win over merged ones, and earlier merges over later. */
  private void add(Node.Mapping mapping, int depth) {
    Map<String, Location> own = new LinkedHashMap<>();
    Node merge = null;
    for (int i = 0; i < mapping.size(); i++) {
      Location location = file.locate(mapping.key(i));
      if (!(mapping.key(i) instanceof Node.Scalar key)) {
        file.problem(location, "a key must be plain text (quote values that start with { or [)");
        continue;
      }
      String name = key.text();
      Location first = own.putIfAbsent(name, location);
      if (first != null) {
        file.problem(
            location,
            "repeated key \"" + name + "\" (merge it with the one on line " + first.line() + ")");
      } else if (key.merge()) {
        merge = mapping.value(i);
      } else {
        entries.putIfAbsent(
            name, new YamlValue(file, '"' + name + '"', mapping.value(i), location));
      }
    }
    if (merge == null) {
      return;
    }
    for (Node source : merge instanceof Node.Sequence list ? list.items() : List.of(merge)) {
      if (source instanceof Node.Mapping merged && depth < MAX_MERGE_DEPTH) {
        add(merged, depth + 1);
      } else {
        file.problem(
            file.locate(source), "<< takes a mapping, at most 50 merges deep (write <<: *anchor)");
      }
    }
  }
}
