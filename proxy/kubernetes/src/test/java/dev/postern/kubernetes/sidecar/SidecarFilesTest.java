package dev.postern.kubernetes.sidecar;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.postern.core.policy.PolicyLoader;
import dev.postern.kubernetes.binding.Binding;
import dev.postern.kubernetes.binding.Topology;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SidecarFilesTest {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final String OPEN = "version: 1\nnamespaces: [agents]\n";

  @TempDir Path folder;
  private String base;

  @Test
  void injectorThatStartsBesideABrokenPolicyLeavesSidecarsItsLastGoodRevision() throws Exception {
    Files.writeString(folder.resolve("a.yaml"), OPEN);
    Files.writeString(folder.resolve("b.yaml"), OPEN + "allow: [b.test]\n");
    Map<String, String> before = written(Map.of());

    Files.writeString(folder.resolve("a.yaml"), "allow: [");
    Files.writeString(folder.resolve("b.yaml"), OPEN);
    Map<String, String> after = written(before);

    assertThat(after).containsEntry("a.yaml", OPEN).containsEntry("b.yaml", OPEN);
    assertThat(after.get("templates.json")).isEqualTo(before.get("templates.json"));

    Files.delete(folder.resolve("a.yaml"));
    assertThat(written(after)).doesNotContainKey("a.yaml");
  }

  @Test
  void aSidecarGetsWhatItsPoliciesExtendAndTheBasePolicyAndDecidesAlike(@TempDir Path mount)
      throws Exception {
    base = "company";
    Files.writeString(folder.resolve("a.yaml"), OPEN + "extends: shared\n");
    for (String name : List.of("shared", "company", "unused")) {
      Files.writeString(folder.resolve(name + ".yaml"), "version: 1\ndeny: " + name + ".test\n");
    }

    Map<String, String> files = written(Map.of());

    assertThat(files).doesNotContainKey("unused.yaml");
    assertThat(files.get(SidecarSpec.CONFIG_FILE)).contains("\"basePolicy\" : \"company\"");
    for (Map.Entry<String, String> file : files.entrySet()) {
      Files.writeString(mount.resolve(file.getKey()), file.getValue());
    }
    assertThat(PolicyLoader.load(mount, base).find("a").hash())
        .isEqualTo(PolicyLoader.load(folder, base).find("a").hash());
    Files.writeString(folder.resolve("a.yaml"), "allow: [");
    assertThat(written(files)).isEqualTo(files);
  }

  private Map<String, String> written(Map<String, String> stored) throws Exception {
    return SidecarFiles.configMap(
        "agents",
        Map.of(
            "one", new Binding("a", List.of(), Topology.SIDECAR),
            "two", new Binding("b", List.of(), Topology.SIDECAR)),
        PolicyLoader.loadGood(folder, base),
        new SidecarSettings(
            "image",
            List.of("agents"),
            JSON.createObjectNode(),
            JSON.createObjectNode(),
            false,
            List.of(1),
            null),
        JSON.valueToTree(stored));
  }
}
