package dev.postern.core.policy;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.core.git.PushReader;
import dev.postern.core.net.QueryString;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.credential.ForeignCredentials;
import dev.postern.engine.http.HopByHop;
import dev.postern.engine.toolenv.ToolEnvironment;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Inputs that are refused, or so large that work beyond the linear would take many minutes. */
@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class CostlyInputTest {
  @Test
  void methodOverrideOfLettersThatGrow() throws Exception {
    Policy policy = Policies.policy("allow: [{host: a.test, methods: [GET]}]");
    Decision decision =
        Policies.decide(policy, "GET", "https://a.test/", false, "ß".repeat(4_000_000));
    assertThat(Policies.outcome(decision)).isEqualTo("method_not_allowed");
  }

  @Test
  void connectionHeaderWhoseNamesShareABucket() {
    HttpHeaders headers = new DefaultHttpHeaders().add("X-Named", "").add("Host", "a.test");
    headers.add("p", Collections.nCopies(200_000, "")); // To Netty's hash, p and 0 are the same.
    headers.add("Connection", "0,".repeat(1_000_000)).add("Connection", "HOST, x-nameD");
    HopByHop.strip(headers);
    assertThat(headers.names()).containsExactly("Host", "p");
  }

  @Test
  void placeholdersUnderOneName() {
    HttpHeaders headers = new DefaultHttpHeaders().add("X-Api-Key", ToolEnvironment.PLACEHOLDER);
    headers
        .add("cookie", Collections.nCopies(100_000, ToolEnvironment.PLACEHOLDER))
        .add("Cookie", "own");
    new ForeignCredentials(new ForeignGuard(Foreign.KEEP, Set.of(), List.of()))
        .stripPlaceholders(headers);
    assertThat(headers.size()).isEqualTo(100_001);
    assertThat(headers.contains("x-api-key")).isFalse();
  }

  @Test
  void strayPercentSignsLeaveAValueAsSent() {
    assertThat(QueryString.values("/?a=%&a=%4&a=%41%zz&a=%-1&%61=%41+b", "a"::equals))
        .containsExactly("%", "%4", "%41%zz", "%-1", "A b");
  }

  @Test
  void pushOfManyRefsThatMustBeEscaped() throws Refused {
    assertThat(new PushReader().read(push("é", 32))).isNotNull();
    assertThat(new PushReader().read(push("e", 200))).isNotNull();
    assertThatThrownBy(() -> new PushReader().read(push("é", 33)))
        .hasMessageContaining("unusual characters");
  }

  private static ByteBuffer push(String letter, int refs) {
    String command = "1".repeat(40) + " " + "2".repeat(40) + " refs/" + letter.repeat(1000);
    String line = "%04x%s".formatted(command.length() + 4, command);
    return ByteBuffer.wrap((line.repeat(refs) + "0000").getBytes(ISO_8859_1));
  }
}
