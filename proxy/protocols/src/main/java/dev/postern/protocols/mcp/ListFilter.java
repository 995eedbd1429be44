package dev.postern.protocols.mcp;

import static java.util.Objects.requireNonNull;

import dev.postern.core.operation.McpAccess;
import dev.postern.core.operation.Operation;
import dev.postern.core.operation.OperationType;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.BodyFilter;
import dev.postern.engine.http.Buffers;
import dev.postern.engine.http.ResponseHead;
import dev.postern.protocols.message.JsonCursor;
import dev.postern.protocols.message.MessageReader;
import io.netty.buffer.ByteBuf;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;

/**
 * Takes out of a server's lists what the policy would refuse, so that a model never plans on it. An
 * entry is overwritten with spaces: the length stays true, and all else stays as the server sent
 * it.
 */
public final class ListFilter implements BodyFilter {
  private record Listing(OperationType type, String key) {}

  private static final int MAX_BYTES = 16 << 20;
  private static final Map<String, Listing> LISTS =
      Map.of(
          "tools", new Listing(OperationType.TOOL, "name"),
          "prompts", new Listing(OperationType.PROMPT, "name"),
          "resources", new Listing(OperationType.RESOURCE, "uri"),
          "resourceTemplates", new Listing(OperationType.RESOURCE, "uriTemplate"));

  private final Supplier<McpAccess> access;
  private final MessageReader messages;
  private final MessageReader asSent = new MessageReader(MAX_BYTES);

  public ListFilter(ResponseHead head, Supplier<McpAccess> access) {
    this.access = access;
    messages = MessageReader.of(head, MAX_BYTES);
  }

  @Override
  public ByteBuf pass(ByteBuf data) throws Refused {
    ByteBuf out = data.alloc().ioBuffer(0);
    try {
      while (data.isReadable()) {
        int start = data.readerIndex();
        boolean whole = messages.read(data);
        asSent.read(data.slice(start, data.readerIndex() - start));
        if (asSent.isTooLarge()) {
          throw new Refused(Reason.UPSTREAM_PROTOCOL, "An MCP message is over 16 MiB.");
        }
        if (whole) {
          ByteBuf message = end();
          out = Buffers.append(out, message);
          message.release();
        }
      }
      return out.retain();
    } finally {
      out.release();
      data.release();
    }
  }

  /** From where a message cannot be read, it passes as it is. */
  @Override
  public ByteBuf end() {
    ByteBuf text = messages.take();
    ByteBuf sent = asSent.take();
    try {
      JsonCursor.read(
          text,
          json ->
              json.eachItem(
                  () ->
                      json.fields(
                          List.of("result"),
                          result ->
                              json.fields(
                                  LISTS.keySet(), list -> filter(json, list, text, sent)))));
    } catch (Refused notJson) {
      // The calls themselves are still refused.
    } finally {
      text.release();
    }
    return sent;
  }

  @Override
  public int heldBytes() {
    return messages.heldBytes() + asSent.heldBytes();
  }

  @Override
  public void close() {
    messages.close();
    asSent.close();
  }

  /** Blanks all that lies between the entries that stay, but for one comma. */
  private void filter(JsonCursor json, String list, ByteBuf text, ByteBuf sent) throws Refused {
    if (!json.isArray()) {
      return;
    }
    Listing listing = requireNonNull(LISTS.get(list));
    int first = json.offset() + 1;
    AtomicInteger gap = new AtomicInteger(first);
    json.eachItem(
        () -> {
          int start = json.offset();
          if (isOffered(json, listing)) {
            int from = gap.getAndSet(json.offset() + 1);
            blank(
                from == first ? from : text.indexOf(from, start, (byte) ',') + 1,
                start,
                text,
                sent);
          }
        });
    blank(gap.get(), json.offset(), text, sent);
  }

  /** Leaves the cursor at the entry's closing brace. */
  private boolean isOffered(JsonCursor json, Listing listing) throws Refused {
    AtomicBoolean offered = new AtomicBoolean();
    json.eachField(
        key -> {
          if (key.name().equals(listing.key()) && json.isString()) {
            offered.set(access.get().offers(new Operation(listing.type(), json.string("name"))));
          }
        });
    return offered.get();
  }

  /** Where the text has white space, an event stream may have its framing. */
  private static void blank(int from, int to, ByteBuf text, ByteBuf sent) {
    for (int i = from; i < to; i++) {
      if (text.getUnsignedByte(i) > ' ') {
        sent.setByte(i, ' ');
      }
    }
  }
}
