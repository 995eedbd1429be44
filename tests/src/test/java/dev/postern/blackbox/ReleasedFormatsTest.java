package dev.postern.blackbox;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Lab;
import dev.postern.kit.Postern;
import dev.postern.kit.ReleasedHome;
import dev.postern.kit.Reply;
import java.util.List;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** An upgrade keeps what the release 1013f21 read and wrote. */
class ReleasedFormatsTest {
  @RegisterExtension static final Lab lab = new Lab();

  @ParameterizedTest
  @CsvSource({"stopped, 0", "killed, 1"})
  void chainGoesOnUnderTheSameConfigPolicyAndKeys(String ending, int recoveries) {
    ReleasedHome home = new ReleasedHome(lab, ending);
    List<String> old = home.audit().lines();
    JsonNode oldDenial = home.audit().request("/admin/users");

    Postern postern = home.start();
    Reply denied = postern.sandbox().get(lab.site("api.test", 443), "/admin/keys");
    assertThat(postern.stop()).isZero();

    JsonNode denial = home.audit().request(denied);
    for (String field : List.of("chain", "client", "policy", "policy_hash", "rule", "reason")) {
      assertThat(denial.required(field)).isEqualTo(oldDenial.required(field));
    }
    assertThat(home.audit().lines()).startsWith(old.toArray(String[]::new));
    assertThat(home.audit().events("recovered")).hasSize(recoveries);
    assertThat(postern.file("state/ca.crt")).hasContent(lab.ca().root().certificatePem());
    JsonNode verified = postern.verify(home.audit().files());
    assertThat(verified.path("verdict").asText()).as("%s", verified).isEqualTo("sound");
    assertThat(verified.path("chains")).hasSize(1);
  }
}
