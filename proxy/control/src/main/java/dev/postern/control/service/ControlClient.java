package dev.postern.control.service;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.postern.control.live.ControlException;
import dev.postern.control.live.ControlJson;
import dev.postern.control.service.HttpService.Reply;
import dev.postern.core.refusal.Misconfigured;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.net.ConnectException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Calls the control API of each proxy that runs with a state folder: {@code run}, and any {@code
 * exec}.
 */
public final class ControlClient implements Proxies {
  private static final Duration SHORT_WAIT = Duration.ofSeconds(3);
  private static final Duration CHANGE_WAIT = Duration.ofSeconds(10);

  private final Path stateDir;
  private final @Nullable String onBehalfOf;
  private final ExecutorService callers =
      Executors.newCachedThreadPool(new DefaultThreadFactory("control-call", true));

  /**
   * The last call to each proxy that gave no answer. A suspended one is left alone until it does.
   */
  private final Map<Path, Future<Reply>> unanswered = new TreeMap<>();

  public ControlClient(Path stateDir, @Nullable String onBehalfOf) {
    this.stateDir = stateDir;
    this.onBehalfOf = onBehalfOf;
  }

  @Override
  public ArrayNode list(String target) throws ControlException {
    ArrayNode all = ControlJson.MAPPER.createArrayNode();
    for (Reply reply : call("GET", target, "", SHORT_WAIT, reply -> false)) {
      all.addAll((ArrayNode) RawHttp.json(reply));
    }
    return all;
  }

  @Override
  public JsonNode change(String method, String target, String body) throws ControlException {
    List<Reply> replies = call(method, target, body, CHANGE_WAIT, reply -> reply.status() != 404);
    Reply last = replies.get(replies.size() - 1);
    if (last.status() == 404) {
      requireAllAnswered();
    }
    return RawHttp.json(last.status() == 404 ? replies.get(0) : last);
  }

  @Override
  public void tellAll(String target, String body) throws ControlException {
    for (Reply reply : call("POST", target, body, SHORT_WAIT, reply -> false)) {
      RawHttp.json(reply);
    }
  }

  @Override
  public void requireAllAnswered() throws ControlException {
    if (!unanswered.isEmpty()) {
      throw new ControlException(
          503,
          "the proxy at "
              + unanswered.keySet().iterator().next()
              + " does not answer; if it is suspended, it may act on this call when it resumes");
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

  private List<Reply> call(
      String method, String target, String body, Duration wait, Predicate<Reply> isLast)
      throws ControlException {
    List<Path> sockets;
    try {
      sockets = SocketPaths.in(stateDir);
    } catch (IOException e) {
      throw new ControlException(503, stateDir + " cannot be read (run this as the proxy's user)");
    }
    unanswered.values().removeIf(Future::isDone);
    List<Reply> replies = new ArrayList<>();
    for (Path socket : sockets) {
      if (unanswered.containsKey(socket) || replies.stream().anyMatch(isLast)) {
        continue;
      }
      Future<Reply> reply = callers.submit(() -> send(socket, method, target, body));
      try {
        replies.add(Uninterruptibles.getUninterruptibly(reply, wait));
      } catch (ExecutionException | TimeoutException e) {
        // Nobody listens on a socket that a kill has left.
        if (!(e.getCause() instanceof ConnectException) && Files.exists(socket)) {
          unanswered.put(socket, reply);
        }
      }
    }
    if (replies.isEmpty()) {
      requireAllAnswered();
      throw new ControlException(503, "no Postern is running with the state folder " + stateDir);
    }
    return replies;
  }

  private Reply send(Path socket, String method, String target, String body)
      throws IOException, Misconfigured {
    try (SocketChannel channel = connect(socket)) {
      Channels.newOutputStream(channel).write(RawHttp.request(method, target, onBehalfOf, body));
      return RawHttp.reply(Channels.newInputStream(channel));
    }
  }

  private static SocketChannel connect(Path socket) throws IOException, Misconfigured {
    return SocketPaths.withAddress(
        socket, address -> SocketChannel.open(UnixDomainSocketAddress.of(address)));
  }
}
