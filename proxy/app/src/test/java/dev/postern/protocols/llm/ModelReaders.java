package dev.postern.protocols.llm;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.operation.LlmAccess;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.audit.Tokens;
import dev.postern.engine.http.BodyFilter;
import dev.postern.engine.http.ResponseHead;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** Gives the fuzz targets this package's readers. */
public final class ModelReaders {
  /** The filter of one call's response, and what it has counted. */
  public record Metered(BodyFilter filter, Supplier<Tokens> tokens) {}

  private ModelReaders() {}

  public static Metered meter(ResponseHead head) throws Refused {
    Meter meter = new Meter();
    meter.begin(
        ModelRequest.read(LlmAccess.Api.OPENAI, null, Unpooled.copiedBuffer("{}", UTF_8)), null);
    return new Metered(new MeteredResponse(head, meter), meter::tokens);
  }

  public static BodyFilter clientFrames(Consumer<ByteBuf> onMessage) {
    return new InspectedFrames(onMessage::accept);
  }
}
