package dev.postern.mint;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.postern.core.net.HttpsUrl;
import dev.postern.core.net.QueryString;
import dev.postern.engine.secret.Secret;
import dev.postern.engine.secret.SecretUnavailable;
import dev.postern.engine.upstream.OwnCalls;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.QueryStringDecoder;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.CharRange;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.StringLength;

class IssuerAnswerTest {
  private static final String SEED = "1318";

  @Property(seed = SEED)
  void aRefusalNeverQuotesWhatWasSent(
      @ForAll @CharRange(from = '!', to = '~') @StringLength(min = 12, max = 60) String sent) {
    byte[] bytes = sent.getBytes(UTF_8);
    List<String> forms =
        List.of(sent, QueryString.encode(bytes), Base64.getEncoder().encodeToString(bytes));
    String body =
        JsonNodeFactory.instance
            .objectNode()
            .put("message", "Bad\nsecret " + String.join(" ", forms))
            .toString();

    SecretUnavailable refusal =
        new IssuerAnswer(
                new OwnCalls.Answer(401, EmptyHttpHeaders.INSTANCE, body),
                List.of(Secret.of(bytes)))
            .refusal("");

    assertThat(refusal.why()).contains("401 (Bad secret *").doesNotContain(forms);
  }

  @Property(seed = SEED)
  void aChallengeCannotChooseTheScope(
      @ForAll @Chars({'a', '&', '=', ',', ' ', '#', '%'}) @StringLength(min = 1) String service,
      @ForAll boolean realmFirst)
      throws SecretUnavailable {
    String realm = "Realm=\"https://auth.test/token\"";
    String rest = "service=\"" + service + "\", scope=\"all\"";

    HttpsUrl url =
        RegistryTokens.tokenUrl(
            realmFirst ? realm + "," + rest : rest + "," + realm, List.of("a:b"));

    assertThat(new QueryStringDecoder(url.toString()).parameters())
        .isEqualTo(Map.of("service", List.of(service), "scope", List.of("a:b")));
    assertThat(url.host()).isEqualTo("auth.test");
  }
}
