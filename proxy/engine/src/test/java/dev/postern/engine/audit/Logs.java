package dev.postern.engine.audit;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyFactory;
import java.security.MessageDigest;
import java.security.Signature;
import java.security.spec.X509EncodedKeySpec;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/** A verifier that follows docs/reference/audit-format.md and shares no code with the writer. */
final class Logs {
  private static final ObjectMapper JSON = new ObjectMapper();

  private Logs() {}

  static RequestRecord request(String id) {
    return new RequestRecord(id, InetAddress.getLoopbackAddress());
  }

  static List<JsonNode> verify(Path state, Path... files) throws Exception {
    StringBuilder text = new StringBuilder();
    for (Path file : files) {
      text.append(Files.readString(file, US_ASCII));
    }
    return verify(state, text.toString());
  }

  static List<JsonNode> verify(Path state, String text) throws Exception {
    List<JsonNode> records = new ArrayList<>();
    Map<String, List<String>> chains = new HashMap<>();
    String torn = "";
    for (String line : text.lines().toList()) {
      JsonNode record;
      try {
        record = JSON.readTree(line);
      } catch (JsonProcessingException e) {
        torn += line + "\n";
        continue;
      }
      assertThat(record.path("torn_bytes").asInt()).as("torn bytes").isEqualTo(torn.length());
      assertThat(record.path("torn_sha256").asText(sha256(""))).isEqualTo(sha256(torn));
      torn = "";
      List<String> chain =
          chains.computeIfAbsent(record.get("chain").asText(), id -> new ArrayList<>());
      assertThat(record.get("seq").asInt()).as("seq").isEqualTo(chain.size() + 1);
      assertThat(record.get("prev").asText())
          .as("prev")
          .isEqualTo(sha256(chain.isEmpty() ? "" : chain.get(chain.size() - 1)));
      if (record.get("event").asText().equals("checkpoint")) {
        assertThat(isSigned(state, line, record)).as("signature").isTrue();
      }
      chain.add(line);
      records.add(record);
    }
    assertThat(torn).isEmpty();
    return records;
  }

  static List<String> values(List<JsonNode> records, String field) {
    return records.stream().filter(r -> r.has(field)).map(r -> r.get(field).asText()).toList();
  }

  private static boolean isSigned(Path state, String line, JsonNode record) throws Exception {
    String pem = Files.readString(state.resolve("audit.pub"));
    byte[] der = Base64.getMimeDecoder().decode(pem.replaceAll("-----[A-Z ]+-----", ""));
    Signature signature = Signature.getInstance("Ed25519");
    signature.initVerify(
        KeyFactory.getInstance("Ed25519").generatePublic(new X509EncodedKeySpec(der)));
    signature.update(line.substring(0, line.lastIndexOf(",\"sig\":")).getBytes(US_ASCII));
    return signature.verify(Base64.getDecoder().decode(record.get("sig").asText()));
  }

  private static String sha256(String text) throws Exception {
    return HexFormat.of()
        .formatHex(MessageDigest.getInstance("SHA-256").digest(text.getBytes(US_ASCII)));
  }
}
