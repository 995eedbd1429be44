package dev.postern.engine.audit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.core.net.Sha256;
import java.util.List;
import java.util.Random;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PathSecretsTest {
  private static final String ALPHABET =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

  /** The secret is between angle brackets, and {@code *N} stands for N random characters. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "services/T024BE7LD/B01234ABCDE/<*24>",
        "https%3A%2F%2Fchat.test%2Fservices%2FT024BE7LD%2FB01234ABCDE%2F<*24>",
        "triggers/E024BE7LD/1234567890123/<*32>",
        "api/v10/webhooks/123456789012345678/<*30-*20_*16>",
        "webhookb2/a-b@c-d/IncomingWebhook/<*32/*8-*4-*4-*4-*12/V2*44>",
        "bot123456789:<AA*33>",
        "file/bot123456789%3A<AA*20-*12>",
        "hooks/<*17/*48>",
        "<ghp_*36>",
        "token=<github_pat_*22_*59>",
        "Bearer%20<glpat-*20>",
        "<xoxb-1234567890-1234567890-*24>",
        "key_<sk-*48>",
        "<sk-ant-api03-*40_*50AA>",
        "<sk-proj-*30-*70>",
        "<hvs.*90>",
        "<hf_*34>",
        "<eyJ*30.eyJ*80.*20_*22>",
        "reset-<eyJ*30..*16.*90.*22>",
      })
  void aKnownShapeBecomesItsHashWhereverItStands(String shape) {
    Random random = new Random(shape.hashCode());
    for (int round = 0; round < 200; round++) {
      String filled =
          Pattern.compile("\\*(\\d\\d?)")
              .matcher(shape)
              .replaceAll(run -> word(random, Integer.parseInt(run.group(1))));
      String[] parts = filled.split("[<>]", -1);
      String before = "/" + word(random, random.nextInt(9)) + "/" + parts[0];
      String after = List.of("", "/", "/sendMessage", ";v=1").get(random.nextInt(4));
      String hash = "{secret:" + Sha256.hex(parts[1].getBytes(UTF_8)).substring(0, 12) + "}";

      assertThat(PathSecrets.hash((before + parts[1] + after).repeat(2)))
          .isEqualTo((before + hash + after).repeat(2));
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "/repos/acme/app/commits/5f3a9c1e7b2d4f6a8c0e1b3d5f7a9c2e4b6d8f0a",
        "/v2/library/alpine/blobs/sha256:5f3a9c1e7b2d4f6a8c0e1b3d5f7a9c2e4b6d8f0a5f3a9c1e7b2d4f6a",
        "/simple/sk-learn-extras-for-everyone/sk-admin-panel/",
        "/tasks/task-0123456789abcdef0123456789abcdef",
        "/images/eyJidWNrZXQiOiJwaG90b3MiLCJrZXkiOiJjYXQifQ.tar.gz",
        "/repos/acme/app/hooks/12345678/deliveries",
        "/webhooks/42/rotate-the-signing-secret",
        "/orders/123e4567-e89b-12d3-a456-426614174000/%",
        "/gh-pages/ghp_short/hf_transfer/services/TEAM",
      })
  void otherTextStays(String path) {
    assertThat(PathSecrets.hash(path)).isEqualTo(path);
  }

  /** Quadratic work on any of these would take hours. */
  @Test
  @Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void nearMissesCostLinearWork() {
    for (String miss : List.of("eyJ-", "eyJa.-", "sk-", "SG.", "hooks/", "bot1", "%", "hvs.-/")) {
      assertThat(PathSecrets.hash(miss.repeat(500_000))).isNotEmpty();
    }
  }

  private static String word(Random random, int length) {
    StringBuilder word = new StringBuilder();
    random.ints(length, 0, ALPHABET.length()).forEach(i -> word.append(ALPHABET.charAt(i)));
    return word.toString();
  }

  @Test
  void namesThatOnlyStartLikeATokenStay() {
    for (String path :
        List.of("/o/sk-test-automation-framework-v2/keys", "/hooks/deleteallproductionrecords")) {
      assertThat(PathSecrets.hash(path)).isEqualTo(path);
    }
  }

  @Test
  void longTextShowsItsLength() {
    assertThat(PathSecrets.hash("/ya29." + "c2Vj".repeat(750))).matches("/\\{secret:\\w{12}:3005}");
  }
}
