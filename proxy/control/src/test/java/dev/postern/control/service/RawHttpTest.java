package dev.postern.control.service;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class RawHttpTest {
  @Property(seed = "16")
  void answerIsReadWholeOrNotAtAll(
      @ForAll String body, @ForAll @IntRange(min = 1, max = 60) int lost) throws IOException {
    byte[] content = body.getBytes(UTF_8);
    String head = "HTTP/1.1 200 OK\r\nContent-Length: " + content.length + "\r\n\r\n";
    byte[] answer = (head + body).getBytes(UTF_8);

    assertThat(RawHttp.reply(new ByteArrayInputStream(answer)).body())
        .isEqualTo(new String(content, UTF_8));
    assertThatThrownBy(
            () ->
                RawHttp.reply(
                    new ByteArrayInputStream(answer, 0, Math.max(0, answer.length - lost))))
        .isInstanceOf(IOException.class);
  }
}
