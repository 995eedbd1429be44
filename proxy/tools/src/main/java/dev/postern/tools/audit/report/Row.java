package dev.postern.tools.audit.report;

import dev.postern.tools.audit.review.Entry;
import java.util.Map;

/** The requests that share a key, in bounded space. */
final class Row {
  private final Map<String, String> key;
  private final Sample<Target> targets = new Sample<>();
  private final Sample<String> clients = new Sample<>();
  private final Totals totals = new Totals();

  Row(Map<String, String> key) {
    this.key = key;
  }

  void add(Entry entry, Target target, String client) {
    totals.add(entry);
    targets.add(target);
    clients.add(client);
  }

  String key(String name) {
    return key.getOrDefault(name, "");
  }

  Sample<Target> targets() {
    return targets;
  }

  long requests() {
    return totals.requests();
  }

  long bytesUp() {
    return totals.bytesUp();
  }

  Map<String, Object> json() {
    Map<String, Object> json = totals.json();
    json.put("key", key);
    json.put("paths", targets.json());
    json.put("clients", clients.json());
    return json;
  }
}
