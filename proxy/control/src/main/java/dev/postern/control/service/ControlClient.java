package dev.postern.control.service;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.google.common.primitives.Bytes;
import dev.postern.control.live.ControlException;
import dev.postern.control.live.ControlJson;
import dev.postern.control.service.HttpService.Reply;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.FileProblem;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.ConnectException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Calls the control API of each proxy that runs with a state folder: {@code run}, and any {@code
 * exec}.
 */
public final class ControlClient {
  private static final int TIMEOUT_SECONDS = 10;

  private final Path stateDir;
  private final @Nullable String onBehalfOf;

  public ControlClient(Path stateDir, @Nullable String onBehalfOf) {
    this.stateDir = stateDir;
    this.onBehalfOf = onBehalfOf;
  }

  /** The items of all the proxies. */
  public ArrayNode list(String target) throws ControlException {
    ArrayNode all = ControlJson.MAPPER.createArrayNode();
    for (Reply reply : call("GET", target, "", reply -> false)) {
      all.addAll((ArrayNode) parse(reply));
    }
    return all;
  }

  /** Asks each proxy until one knows what the call names. */
  public JsonNode change(String method, String target, String body) throws ControlException {
    List<Reply> replies = call(method, target, body, reply -> reply.status() != 404);
    Reply last = replies.get(replies.size() - 1);
    return parse(last.status() == 404 ? replies.get(0) : last);
  }

  public void tellAll(String target, String body) throws ControlException {
    for (Reply reply : call("POST", target, body, reply -> false)) {
      parse(reply);
    }
  }

  static void removeDeadSockets(Path stateDir) throws IOException, Misconfigured {
    for (Path socket : SocketPaths.in(stateDir)) {
      try {
        connect(socket).close();
      } catch (ConnectException dead) {
        Files.deleteIfExists(socket);
      } catch (IOException gone) {
        // Its proxy has just stopped.
      }
    }
  }

  /** A proxy that is suspended must not keep the others out of reach. */
  private List<Reply> call(String method, String target, String body, Predicate<Reply> isLast)
      throws ControlException {
    List<Reply> replies = new ArrayList<>();
    String problem = "no Postern is running with the state folder " + stateDir;
    try {
      for (Path socket : SocketPaths.in(stateDir)) {
        try {
          replies.add(send(socket, method, target, body));
          if (isLast.test(replies.get(replies.size() - 1))) {
            break;
          }
        } catch (ConnectException dead) {
          // A kill left it there.
        } catch (IOException e) {
          problem = socket + " does not answer: " + FileProblem.why(e);
        }
      }
    } catch (IOException | Misconfigured e) {
      problem = stateDir + " cannot be read (run this as the proxy's user)";
    }
    if (replies.isEmpty()) {
      throw new ControlException(503, problem);
    }
    return replies;
  }

  private Reply send(Path socket, String method, String target, String body)
      throws IOException, Misconfigured {
    byte[] content = body.getBytes(UTF_8);
    String actor =
        onBehalfOf == null
            ? ""
            : ControlApi.ACTOR_HEADER + ": " + onBehalfOf.replaceAll("[^ -~]", "?") + "\r\n";
    String head =
        "%s %s HTTP/1.1\r\nHost: postern\r\n%sContent-Length: %d\r\n\r\n"
            .formatted(method, target, actor, content.length);
    try (SocketChannel channel = connect(socket)) {
      // A channel has no timeout of its own.
      CompletableFuture<Boolean> deadline =
          new CompletableFuture<Boolean>()
              .completeOnTimeout(true, TIMEOUT_SECONDS, TimeUnit.SECONDS);
      deadline.thenRun(() -> close(channel));
      try {
        Channels.newOutputStream(channel).write(Bytes.concat(head.getBytes(US_ASCII), content));
        String answer = new String(Channels.newInputStream(channel).readAllBytes(), UTF_8);
        int end = answer.indexOf("\r\n\r\n");
        if (end < 0) {
          throw new IOException("it closed the connection");
        }
        return Reply.json(Integer.parseInt(answer.substring(9, 12)), answer.substring(end + 4));
      } finally {
        deadline.cancel(false);
      }
    }
  }

  private static SocketChannel connect(Path socket) throws IOException, Misconfigured {
    return SocketPaths.withAddress(
        socket, address -> SocketChannel.open(UnixDomainSocketAddress.of(address)));
  }

  private static void close(SocketChannel channel) {
    try {
      channel.close();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static JsonNode parse(Reply reply) throws ControlException {
    try {
      JsonNode json = ControlJson.MAPPER.readTree(reply.body());
      if (reply.status() >= 300) {
        throw new ControlException(
            reply.status(), json.path("error").asText("the call is too large"));
      }
      return json;
    } catch (JsonProcessingException e) {
      throw new ControlException(502, "the proxy's answer was cut short");
    }
  }
}
