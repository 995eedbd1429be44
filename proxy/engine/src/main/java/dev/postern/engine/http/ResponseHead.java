package dev.postern.engine.http;

import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpResponseStatus;

/** A response up to its body, with no hop-by-hop header left. */
public record ResponseHead(HttpResponseStatus status, HttpHeaders headers, Framing framing) {

  /** How the end of the body will be known. */
  public enum Framing {
    /** No body and no trailers follow. */
    NONE,
    /** By {@code Content-Length}. */
    LENGTH,
    /** By a last chunk, or the end of an HTTP/2 stream. */
    MARKED,
    /** Only by the end of the connection. */
    CLOSE
  }

  public int code() {
    return status.code();
  }

  public boolean switchesProtocol() {
    return code() == 101;
  }

  /** Whether a response with this status never has a body, whatever its headers say. */
  public static boolean forbidsBody(int code) {
    return code < 200 || code == 204 || code == 304;
  }
}
