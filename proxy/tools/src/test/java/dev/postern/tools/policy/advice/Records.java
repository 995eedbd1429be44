package dev.postern.tools.policy.advice;

import com.fasterxml.jackson.databind.json.JsonMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.policy.PolicyLoader;
import dev.postern.core.policy.PolicySet;
import dev.postern.tools.audit.review.AuditInput;
import dev.postern.tools.audit.review.Entry;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A log that a test writes, and reads back with the real reader. */
final class Records {
  private static final JsonMapper JSON = new JsonMapper();

  private final Path folder;
  private final List<ObjectNode> records = new ArrayList<>();

  Records(Path folder) {
    this.folder = folder;
  }

  /** {@code outcome} is a decision, then perhaps a reason. The result may be changed further. */
  ObjectNode add(String outcome, String method, String host, String path) {
    String[] words = outcome.split(" ", -1);
    ObjectNode record = JSON.createObjectNode().put("v", 1).put("chain", "c".repeat(32));
    record.put("seq", records.size() + 1).put("time", "2020-01-01T10:00:00.000Z");
    record.put("event", "request").put("policy", "agent").put("decision", words[0]);
    record.put("method", method).put("scheme", "https").put("host", host).put("port", 443);
    record.put("path", path).put("status", words[0].equals("deny") ? 403 : 200);
    if (words.length > 1) {
      record.put("reason", words[1]);
    }
    records.add(record);
    return record;
  }

  ObjectNode wanted(String method, String path) {
    return add("would_deny host_not_allowed", method, "api.test", path);
  }

  List<Entry> entries() throws Exception {
    Path log = folder.resolve("audit.jsonl");
    Files.write(log, records.stream().map(ObjectNode::toString).toList());
    List<Entry> entries = new ArrayList<>();
    AuditInput.of(List.of(log)).forEachRequest(entries::add);
    return entries;
  }

  PolicySet policy(String name, String rules) throws Exception {
    return PolicyLoader.load(
        Files.writeString(folder.resolve(name + ".yaml"), "version: 1\n" + rules));
  }

  ObjectNode connect(String outcome, String host) {
    return add(outcome, "CONNECT", host, "").putNull("path");
  }
}
