package dev.postern.kit;

import static dev.postern.kit.Steps.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Files;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;

/** A config, a policy, a state folder and a log, as the release 1013f21 left them. */
public final class ReleasedHome {
  private static final Path FIXTURES = Lab.checkout().resolve("tests/src/test/resources/1013f21");

  /** What precedes the seed in an Ed25519 key's PKCS#8 form (RFC 8410). */
  private static final String KEY_PREFIX = "302e020100300506032b657004220420";

  private final Lab lab;
  private final Path home;

  /** {@code ending} is {@code stopped} or {@code killed}. */
  public ReleasedHome(Lab lab, String ending) {
    this.lab = lab;
    home = unchecked(() -> lab.folder().toRealPath());
    unchecked(
        () -> {
          Path state = Files.createDirectory(home.resolve("state"));
          for (String name : List.of("postern.yaml", "policy.yaml")) {
            Files.copy(FIXTURES.resolve(name), home.resolve(name));
          }
          Files.copy(FIXTURES.resolve("audit.pub"), state.resolve("audit.pub"));
          Files.copy(FIXTURES.resolve(ending + ".jsonl"), home.resolve("audit.jsonl"));
          String place = Files.readString(FIXTURES.resolve(ending + ".place"));
          Files.writeString(state.resolve("audit.place"), place.replace("HOME", home.toString()));
          // No private key is kept in the repository. These are in the release's forms.
          TestCa.Identity ca = lab.ca().root();
          Files.writeString(state.resolve("ca.key"), ca.keyPem() + ca.certificatePem());
          Files.writeString(state.resolve("ca.crt"), ca.certificatePem());
          Files.writeString(state.resolve("audit.key"), auditKey());
        });
  }

  public Audit audit() {
    return new Audit(home);
  }

  public Postern start() {
    Command run = lab.jar("run", "--config", home.resolve("postern.yaml"));
    return lab.own(new Postern(lab, home, run.env("API_TOKEN", "not-a-real-token-0123").start()));
  }

  /** The key that signed the fixtures. */
  private static String auditKey() throws Exception {
    byte[] seed = MessageDigest.getInstance("SHA-256").digest("1013f21".getBytes(UTF_8));
    byte[] der = HexFormat.of().parseHex(KEY_PREFIX + HexFormat.of().formatHex(seed));
    return "-----BEGIN %1$s-----\n%2$s\n-----END %1$s-----\n"
        .formatted("PRIVATE KEY", Base64.getEncoder().encodeToString(der));
  }
}
