package dev.postern.kubernetes.injector;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.refusal.Refused;
import dev.postern.kubernetes.api.KubeJson;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConsentAdmissionTest {
  @ParameterizedTest
  @CsvSource({"Approved, Rejected", "Rejected, Approved"})
  void secondAnswerToAnApprovalIsRefused(String first, String second) throws Refused {
    ObjectNode open = KubeJson.parse("{\"spec\": {\"request\": {\"url\": \"https://a.test/\"}}}");

    ObjectNode answered = answer(open, first, "ada");

    assertThat(answered.at("/spec/by").asText()).isEqualTo("ada");
    assertThatThrownBy(() -> answer(answered, second, "bob"))
        .isInstanceOf(Refused.class)
        .hasMessageContaining("has been answered");
  }

  private static ObjectNode answer(ObjectNode old, String decision, String user) throws Refused {
    ObjectNode patched = old.deepCopy();
    patched.withObjectProperty("spec").put("decision", decision);
    ConsentAdmission.ofApproval(
        new AdmissionRequest("agents", patched, old, false, user, Set.of()));
    return patched;
  }
}
