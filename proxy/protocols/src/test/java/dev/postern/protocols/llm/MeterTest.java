package dev.postern.protocols.llm;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.core.operation.LlmAccess;
import dev.postern.core.operation.TokenBudget;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.audit.Tokens;
import dev.postern.engine.http.ResponseHead;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MeterTest {
  private static final TokenBudget BUDGET = new TokenBudget(1000, ChronoUnit.HOURS, "1000/h");

  @TempDir Path folder;
  private Instant now = Instant.parse("2030-01-01T10:59:59Z");

  @Test
  void aStreamCountsAlikeUnderAnySplitAndLineEnd() throws Refused {
    Random random = new Random(14);
    for (int i = 0; i < 500; i++) {
      int in = random.nextInt(100_000);
      int out = 1 + random.nextInt(100_000);
      String stream =
          """
          : comment
          event: start
          data: {'message':
          id: 1
          data:{'usage':{'input_tokens':%d}}}

          data: {'delta':{'text':'data: {\\'usage\\':{\\'input_tokens\\':999999}}'}}

          data: {'usage':{'output_tokens':%d}}

          """
              .formatted(in, out)
              .replace('\'', '"')
              .replace("\n", List.of("\n", "\r", "\r\n").get(i % 3));
      Meter meter = new Meter();
      meter.begin(call("{}"), null);
      HttpHeaders headers = new DefaultHttpHeaders().add("Content-Type", "text/event-stream");
      MeteredResponse response =
          new MeteredResponse(
              new ResponseHead(HttpResponseStatus.OK, headers, ResponseHead.Framing.MARKED), meter);

      for (ByteBuf rest = bytes(stream); rest.isReadable(); ) {
        ByteBuf piece =
            rest.readRetainedSlice(Math.min(rest.readableBytes(), 1 + random.nextInt(30)));
        int length = piece.readableBytes();
        assertThat(response.pass(piece).readableBytes()).isEqualTo(length);
        piece.release();
      }
      response.close();

      assertThat(meter.tokens()).isEqualTo(new Tokens(in, out, false));
    }
  }

  @Test
  void anErrorForAnotherMessageDoesNotRefundACostlyCall() throws Refused {
    Meter meter = new Meter();
    meter.begin(call("{'input':'" + "word".repeat(500) + "'}"), null);
    meter.begin(call("{}"), null);

    meter.seeOneOfMany(Usage.in(bytes("{'type':'error'}".replace('\'', '"'))));

    meter.sentOther();
    meter.seeOneOfMany(Usage.in(bytes("{'type':'error'}".replace('\'', '"'))));

    assertThat(meter.tokens().in()).isGreaterThan(500);
  }

  @Test
  void twoProcessesShareACountThatRenewsByTheClock() throws Exception {
    Budgets one = new Budgets(folder, () -> now);
    Budgets other = new Budgets(folder, () -> now);
    AtomicInteger admitted = new AtomicInteger();

    IntStream.range(0, 400)
        .parallel()
        .forEach(
            i -> {
              try {
                (i % 2 == 0 ? one : other).counter("client", "policy", "rule", BUDGET).admit(10);
                admitted.incrementAndGet();
              } catch (Refused spent) {
                assertThat(spent.reason()).isEqualTo(Reason.BUDGET_EXHAUSTED);
              }
            });

    assertThat(admitted).hasValue(100);
    now = now.plusSeconds(2);
    one.counter("client", "policy", "rule", BUDGET).admit(10);
    assertThat(folder.toFile().list()).as("the past hour's folder is gone").hasSize(1);
  }

  @Test
  void aCountThatCannotBeKeptRefuses() throws IOException {
    Budgets budgets = new Budgets(Files.createFile(folder.resolve("file")), () -> now);

    assertThatThrownBy(() -> budgets.counter("client", "policy", "rule", BUDGET))
        .hasMessageContaining("cannot keep count");
  }

  private static ModelRequest call(String body) throws Refused {
    return ModelRequest.read(LlmAccess.Api.OPENAI, null, bytes(body.replace('\'', '"')));
  }

  private static ByteBuf bytes(String text) {
    return Unpooled.wrappedBuffer(text.getBytes(UTF_8));
  }
}
