package dev.postern.app.config;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.postern.core.net.IpLiteral;
import dev.postern.core.policy.PolicyLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.yaml.snakeyaml.Yaml;

/** What can be checked of deploy/compose with no Docker. */
class ComposeRecipeTest {
  private static final Path FOLDER = Path.of("../deploy/compose");

  @Test
  void itsFilesLoadAndAgree() throws Exception {
    Config config =
        ConfigLoader.load(FOLDER.resolve("config/postern.yaml"), Overrides.NONE, Map.of());
    Object yaml = new Yaml().load(Files.readString(FOLDER.resolve("compose.yaml")));
    JsonNode compose = new ObjectMapper().valueToTree(yaml);
    JsonNode sandbox = compose.at("/services/sandbox");
    String postern = compose.at("/services/postern/networks/inside/ipv4_address").asText();

    assertThat(PolicyLoader.load(config.policy()).find(config.clients().listed().get(0).policy()))
        .isNotNull();
    assertThat(config.transparent().addresses()).containsExactly(IpLiteral.parse(postern));
    assertThat(sandbox.path("dns").asText()).isEqualTo(postern);
    assertThat(sandbox.at("/environment/HTTPS_PROXY").asText())
        .isEqualTo("http://" + postern + ":" + config.listen().getPort());
    assertThat(compose.at("/networks/inside/internal").asBoolean()).isTrue();
    assertThat(sandbox.path("networks")).map(JsonNode::asText).containsExactly("inside");
    assertThat(sandbox.path("volumes"))
        .map(JsonNode::asText)
        .containsExactly("trust:/etc/postern:ro");
  }
}
