package dev.postern.control.live;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.FileProblem;
import dev.postern.engine.state.StateFolder;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The entries that outlive a restart, as a file of JSON lines that each put or remove one. The
 * operating system has a line when its call returns, so no kill loses it.
 */
public final class Store implements AutoCloseable {
  private static final String FILE = "control.jsonl";

  /** The file is written afresh once it has this many lines more than twice its entries. */
  private static final int SLACK_LINES = 1000;

  private final @Nullable StateFolder folder;

  /** The line that last put each entry, by kind and id. */
  private final Map<String, String> entries = new LinkedHashMap<>();

  private @Nullable FileChannel file;
  private int lines;

  private Store(@Nullable StateFolder folder) {
    this.folder = folder;
  }

  /** For {@code exec}, whose decisions end with its run. */
  public static Store inMemory() {
    return new Store(null);
  }

  /** A last line that was cut short was never confirmed. Any other damage may hide a revocation. */
  public static Store open(StateFolder folder) throws Misconfigured {
    Store store = new Store(folder);
    Path path = folder.resolve(FILE);
    int number = 0;
    try {
      String text = Files.exists(path) ? Files.readString(path, ISO_8859_1) : "";
      for (String line : text.substring(0, text.lastIndexOf('\n') + 1).lines().toList()) {
        number++;
        JsonNode change = ControlJson.MAPPER.readTree(line);
        String key = change.required("kind").asText() + " " + change.required("id").asText();
        store.entries.compute(key, (same, old) -> change.has("value") ? line : null);
      }
      return store;
    } catch (JsonProcessingException | IllegalArgumentException e) {
      throw damaged(path + ":" + number);
    } catch (IOException e) {
      throw FileProblem.of(path, "read it", e);
    }
  }

  synchronized <T> List<T> all(String kind, Class<T> type) throws Misconfigured {
    List<T> all = new ArrayList<>();
    for (Map.Entry<String, String> entry : entries.entrySet()) {
      try {
        if (entry.getKey().startsWith(kind + " ")) {
          JsonNode value = ControlJson.MAPPER.readTree(entry.getValue()).get("value");
          all.add(ControlJson.MAPPER.treeToValue(value, type));
        }
      } catch (JsonProcessingException e) {
        throw damaged(requireNonNull(folder).resolve(FILE).toString());
      }
    }
    return all;
  }

  /** With no value, removes the entry. */
  synchronized void put(String kind, String id, @Nullable Object value) throws ControlException {
    if (folder == null) {
      return;
    }
    ObjectNode change = ControlJson.MAPPER.createObjectNode().put("kind", kind).put("id", id);
    String line = ControlJson.write(value == null ? change : change.putPOJO("value", value));
    try {
      ByteBuffer bytes = ByteBuffer.wrap((line + "\n").getBytes(US_ASCII));
      for (FileChannel channel = channel(folder); bytes.hasRemaining(); ) {
        channel.write(bytes);
      }
    } catch (IOException e) {
      close(); // Part of a line may be there, so the next change writes the file afresh.
      throw new ControlException(500, "the change cannot be saved: " + FileProblem.why(e));
    }
    lines++;
    entries.compute(kind + " " + id, (same, old) -> value == null ? null : line);
  }

  /** Waits until the disk has every change. It holds no lock, since event loops put entries too. */
  void sync() throws ControlException {
    FileChannel channel;
    synchronized (this) {
      channel = file;
    }
    try {
      if (channel != null) {
        channel.force(false);
      }
    } catch (ClosedChannelException rewritten) {
      // The new file was synced as it was written.
    } catch (IOException e) {
      throw new ControlException(500, "the change cannot be saved: " + FileProblem.why(e));
    }
  }

  @Override
  public synchronized void close() {
    FileChannel channel = file;
    file = null;
    try {
      if (channel != null) {
        channel.close();
      }
    } catch (IOException alreadyWritten) {
      // Each line was written when it was put.
    }
  }

  private FileChannel channel(StateFolder in) throws IOException {
    if (file == null || lines > 2 * entries.size() + SLACK_LINES) {
      close();
      in.writePrivate(
          FILE, entries.values().stream().map(line -> line + "\n").collect(joining()), true);
      lines = entries.size();
      file = FileChannel.open(in.resolve(FILE), StandardOpenOption.APPEND);
    }
    return file;
  }

  private static Misconfigured damaged(String place) {
    return new Misconfigured(
        place
            + ": this is damaged (restore it, or delete it to end all temporary clients and grants)");
  }
}
