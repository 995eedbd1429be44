package dev.postern.tools.audit.report;

import dev.postern.tools.audit.review.Entry;
import java.util.Map;

/** The requests that share a key, in bounded space. */
final class Row extends Totals {
  private final Map<String, String> key;
  private final Sample<Target> targets = new Sample<>();
  private final Sample<String> clients = new Sample<>();

  Row(Map<String, String> key) {
    this.key = key;
  }

  void add(Entry entry, Target target, String client) {
    add(entry);
    targets.add(target);
    clients.add(client);
  }

  String key(String name) {
    return key.getOrDefault(name, "");
  }

  Sample<Target> targets() {
    return targets;
  }

  @Override
  Map<String, Object> json() {
    Map<String, Object> json = super.json();
    json.put("key", key);
    json.put("paths", targets.json());
    json.put("clients", clients.json());
    return json;
  }
}
