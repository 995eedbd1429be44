package dev.postern.tools.exec;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.tools.exec.PortMapping.Forwarded;
import dev.postern.tools.exec.PortMapping.Published;
import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * The host's side of the sandbox's ports. Postern only ever accepts connections from the sandbox:
 * if it dialled a socket in there, the command could point that at one of the host's.
 */
public final class SandboxPorts implements Closeable {
  private final Path proxySocket;
  private final List<String> bridgeArguments = new ArrayList<>();
  private final List<Closeable> held = new ArrayList<>();

  private SandboxPorts(int proxyPort, Path proxySocket) {
    this.proxySocket = proxySocket;
    Collections.addAll(bridgeArguments, Integer.toString(proxyPort), proxySocket.toString());
  }

  /** Listens on each published port. Its socket goes beside the proxy's. */
  public static SandboxPorts open(
      int proxyPort, Path proxySocket, List<Published> published, List<Forwarded> forwarded)
      throws Misconfigured, IOException {
    SandboxPorts ports = new SandboxPorts(proxyPort, proxySocket);
    Set<Integer> taken = new HashSet<>();
    try {
      for (Forwarded each : forwarded) {
        claim(each, proxyPort, taken);
        ports.forward(each);
      }
      for (Published each : published) {
        claim(each, proxyPort, taken);
        ports.publish(each);
      }
      return ports;
    } catch (Misconfigured | IOException e) {
      ports.close();
      throw e;
    }
  }

  /** What {@link Bridge} takes. */
  List<String> bridgeArguments() {
    return bridgeArguments;
  }

  @Override
  public void close() throws IOException {
    for (Closeable each : held) {
      each.close();
    }
  }

  /** Publishing the proxy's port, or a tunnel's, would lend it to every user of the machine. */
  private static void claim(PortMapping mapping, int proxyPort, Set<Integer> taken)
      throws Misconfigured {
    if (mapping.inside() == proxyPort) {
      throw new Misconfigured("port " + proxyPort + " is the proxy's in the sandbox; use another");
    }
    if (!taken.add(mapping.inside())) {
      throw new Misconfigured("--publish and --forward name port " + mapping.inside() + " twice");
    }
  }

  private void forward(Forwarded mapping) {
    Collections.addAll(
        bridgeArguments,
        "forward",
        Integer.toString(mapping.inside()),
        mapping.target().host().toString(),
        Integer.toString(mapping.target().port()));
  }

  private void publish(Published mapping) throws Misconfigured, IOException {
    ServerSocketChannel callers = ServerSocketChannel.open(StandardProtocolFamily.INET);
    held.add(callers);
    try {
      callers.bind(
          new InetSocketAddress(InetAddress.getLoopbackAddress(), mapping.outside()), 1024);
    } catch (IOException e) {
      throw new Misconfigured(
          "--publish: cannot listen on 127.0.0.1:%d (%s); choose another with HOSTPORT:%d"
              .formatted(mapping.outside(), e.getMessage(), mapping.inside()),
          e);
    }
    Path socket = proxySocket.resolveSibling("publish-" + mapping.inside() + ".sock");
    ServerSocketChannel bridge = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
    held.add(bridge);
    bridge.bind(UnixDomainSocketAddress.of(socket));
    Collections.addAll(
        bridgeArguments, "publish", Integer.toString(mapping.inside()), socket.toString());
    ByteRelay.daemon(() -> serve(callers, bridge));
  }

  private static void serve(ServerSocketChannel callers, ServerSocketChannel bridge) {
    try {
      while (true) {
        SocketChannel caller = callers.accept();
        SocketChannel waiting = bridge.accept();
        waiting.write(ByteBuffer.allocate(1));
        ByteRelay.start(caller, () -> waiting);
      }
    } catch (IOException e) {
      // The run has ended.
    }
  }
}
