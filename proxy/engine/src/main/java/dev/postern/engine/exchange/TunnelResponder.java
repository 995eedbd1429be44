package dev.postern.engine.exchange;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Host;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.ClientLeg;
import dev.postern.engine.http.RawLeg;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** How a client asked for a host and port (CONNECT, SOCKS or by SNI), and so how it is answered. */
public interface TunnelResponder {
  /** {@code responder} answers from here on, to a client that has had its yes. */
  record Named(Host host, TunnelResponder responder) {}

  /** Says yes, and looks for a name in what follows. With none, the connection is closed. */
  CompletableFuture<Named> readName();

  /** Says yes, and reads the requests that follow. */
  void intercept(Authority target);

  /** Says yes, and hands over the bytes that follow. {@code join} must start to listen. */
  void splice(Consumer<RawLeg> join);

  /** Whether to say no at once, rather than in answer to each request, where it can be read. */
  boolean refusesOutright(Refused why, Authority target);

  /** {@code inHttp} writes the answer, if HTTP is what the client speaks. */
  void refuse(Refused why, Consumer<ClientLeg> inHttp);
}
