package dev.postern.app.cli;

import dev.postern.app.config.Config;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.tls.CaRotation;
import dev.postern.engine.tls.LocalCa;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "rotate", description = "Replace the CA with no failed request, in three steps.")
final class CaRotateCommand {
  @Command(name = "add", description = "1. Make the next CA, and have sandboxes trust both.")
  void add(@Mixin ConfigOptions options) throws Misconfigured {
    rotation(options).add();
    System.out.println(
        "Both CAs are trusted, and the old one signs. Once every sandbox has the new ca.crt and"
            + " has restarted its programs, run: postern ca rotate switch");
  }

  @Command(name = "switch", description = "2. Have the next CA sign.")
  void switchOver(@Mixin ConfigOptions options) throws Misconfigured {
    rotation(options).switchOver();
    System.out.println(
        "Both CAs are trusted, and the new one signs. Once every exec that began before now has"
            + " ended, run: postern ca rotate drop");
  }

  @Command(name = "drop", description = "3. Stop trusting the CA that does not sign.")
  void drop(@Mixin ConfigOptions options) throws Misconfigured {
    rotation(options).drop();
    System.out.println("Only the CA that signs is trusted.");
  }

  private static CaRotation rotation(ConfigOptions options) throws Misconfigured {
    Config config = options.load();
    if (config.ca().pool() != null) {
      throw new Misconfigured("Substrate rotates the CAs of ca.pool, and Postern follows the file");
    }
    if (config.ca().cert() != null || config.ca().vault() != null) {
      throw new Misconfigured(
          "this rotates only a CA that Postern made; for your own use ca.alsoTrust, and for Vault's change its issuer");
    }
    if (!LocalCa.exists(config.stateDir())) {
      throw new Misconfigured(config.stateDir() + " has no CA to rotate");
    }
    return new CaRotation(CertificateAuthorities.trustFiles(config));
  }
}
