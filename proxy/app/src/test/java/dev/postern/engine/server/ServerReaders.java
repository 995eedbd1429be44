package dev.postern.engine.server;

import dev.postern.core.net.Host;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.RequestHead;
import io.netty.buffer.ByteBuf;
import org.jspecify.annotations.Nullable;

/** Gives the fuzz targets this package's readers. */
public final class ServerReaders {
  private final NameSearch search = new NameSearch();

  public @Nullable Host findName(ByteBuf soFar) throws Refused {
    return search.find(soFar);
  }

  public static RequestHead restore(ForwardedHeaders names, RequestHead head) throws Refused {
    return names.restore(head);
  }
}
