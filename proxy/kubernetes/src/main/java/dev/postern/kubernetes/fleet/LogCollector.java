package dev.postern.kubernetes.fleet;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.control.live.ControlException;
import dev.postern.control.service.HttpService.Reply;
import dev.postern.control.service.RawHttp;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.FileProblem;
import dev.postern.engine.state.InUse;
import dev.postern.engine.state.StateFolder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * Copies each node's audit files into a folder, byte for byte. A copy's length says where to go on,
 * so a later run fetches only what is new, and nothing there is ever changed or removed.
 */
public final class LogCollector {
  /** How much was new, on how many nodes, and for each other node why it was not read. */
  public record Outcome(int nodes, long newBytes, SortedMap<String, String> failures) {}

  private final NodeProxies nodes;
  private final Path folder;

  public LogCollector(NodeProxies nodes, Path folder) {
    this.nodes = nodes;
    this.folder = folder;
  }

  public Outcome collect() throws Misconfigured, ControlException, IOException {
    // Two runs at once would append the same lines.
    try (StateFolder.Lock ignored = StateFolder.open(folder).lock()) {
      Map<String, NodeProxies.Pod> byNode = new TreeMap<>();
      nodes.pods().forEach(pod -> byNode.putIfAbsent(pod.node(), pod));
      var results = nodes.onEach(List.copyOf(byNode.values()), this::collectFrom);
      long bytes = results.answers().stream().mapToLong(Long::longValue).sum();
      return new Outcome(results.answers().size(), bytes, results.failures());
    } catch (InUse e) {
      throw new Misconfigured(folder + ": another command is collecting into it", e);
    }
  }

  private long collectFrom(NodeProxies.Pod pod) throws ControlException {
    long added = 0;
    for (JsonNode part : RawHttp.json(nodes.call(pod, "GET", "/v1/log", ""))) {
      String id = part.path("id").asText();
      if (!id.matches("[0-9a-f]{16}")) {
        throw new ControlException(502, "it names a file that no log has");
      }
      Path copy = folder.resolve(pod.node()).resolve(id + ".jsonl");
      try {
        added += extend(copy, part.path("size").asLong(), pod, id);
      } catch (IOException e) {
        throw new ControlException(500, copy + " cannot be written: " + FileProblem.why(e));
      }
    }
    return added;
  }

  private long extend(Path copy, long size, NodeProxies.Pod pod, String id)
      throws IOException, ControlException {
    Files.createDirectories(copy.getParent());
    long before = Files.exists(copy) ? Files.size(copy) : 0;
    if (size < before) {
      throw new ControlException(409, "its file is now shorter than the copy " + copy);
    }
    long length = before;
    while (length < size) {
      Reply lines = nodes.call(pod, "GET", "/v1/log/" + id + "?offset=" + length, "");
      if (lines.status() != 200) {
        RawHttp.json(lines); // Throws the error that it holds.
      }
      if (lines.body().isEmpty()) {
        break; // The last line is not whole yet.
      }
      Files.writeString(
          copy, lines.body(), ISO_8859_1, StandardOpenOption.CREATE, StandardOpenOption.APPEND);
      length += lines.body().length();
    }
    return length - before;
  }
}
