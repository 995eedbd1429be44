package dev.postern.engine.exchange;

import dev.postern.core.refusal.Refused;
import dev.postern.engine.credential.UploadFilter;
import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http.HttpHeaders;

/** Passes a request's body through its credential's filter, and charges what that holds. */
final class FilteredUpload implements Pipe.Sink {
  private final UploadFilter filter;
  private final Pipe.Sink origin;
  private final Exchange exchange;
  private int charged;

  FilteredUpload(UploadFilter filter, Pipe.Sink origin, Exchange exchange) {
    this.filter = filter;
    this.origin = origin;
    this.exchange = exchange;
    exchange.onClose(filter::close);
  }

  @Override
  public boolean isWritable() {
    return origin.isWritable();
  }

  @Override
  public void write(ByteBuf data) {
    try {
      send(filter.pass(data));
    } catch (Refused malformed) {
      exchange.fail(malformed);
    }
  }

  @Override
  public void end(HttpHeaders trailers) {
    try {
      send(filter.end());
      origin.end(trailers);
    } catch (Refused malformed) {
      exchange.fail(malformed);
    }
  }

  private void send(ByteBuf ready) {
    int before = charged;
    charged = filter.heldBytes();
    exchange.permit.pipeHolds(charged - before);
    if (ready.isReadable()) {
      origin.write(ready);
    } else {
      ready.release();
    }
  }
}
