package dev.postern.app.cli;

import dev.postern.app.config.Config;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.tls.CaSummary;
import dev.postern.engine.tls.Certificates;
import dev.postern.engine.tls.TrustFiles;
import java.security.cert.X509Certificate;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "ca",
    description = "The CA that signs the certificates which sandboxes see.",
    subcommands = CaRotateCommand.class)
final class CaCommand {
  @Command(
      name = "init",
      description = "Make the CA, unless there is one already; or fetch Vault's.")
  void init(
      @Mixin ConfigOptions options,
      @Option(names = "--json", description = "Print one JSON object.") boolean json)
      throws Misconfigured {
    Config config = options.load();
    boolean kept = config.ca().vault() == null && CertificateAuthorities.exists(config);
    List<X509Certificate> chain = CertificateAuthorities.publish(config);
    if (kept) {
      System.err.println("postern: there is a CA already, and it is kept");
    }
    describe(chain, config, json);
  }

  @Command(name = "show", description = "Describe the CA.")
  void show(
      @Mixin ConfigOptions options,
      @Option(names = "--json", description = "Print one JSON object.") boolean json,
      @Option(names = "--pem", description = "Print the certificate itself.") boolean pem)
      throws Misconfigured {
    Config config = options.load();
    if (!CertificateAuthorities.exists(config)) {
      throw new Misconfigured(
          config.stateDir() + " has no CA yet; make one with `postern ca init`");
    }
    List<X509Certificate> chain = CertificateAuthorities.published(config);
    if (pem) {
      System.out.print(Certificates.pem(chain));
    } else {
      describe(chain, config, json);
    }
  }

  private static void describe(List<X509Certificate> chain, Config config, boolean json) {
    CaSummary summary = CaSummary.of(chain.get(0));
    TrustFiles files = new TrustFiles(config.stateDir());
    Map<String, String> facts = new LinkedHashMap<>();
    facts.put("subject", summary.subject());
    facts.put("key", summary.key());
    facts.put("sha256", summary.fingerprint());
    facts.put("not_before", summary.notBefore().toString());
    facts.put("not_after", summary.notAfter().toString());
    facts.put("certificate", files.certificate().toString());
    facts.put("bundle", files.bundle().toString());
    if (json) {
      Json.print(facts);
    } else {
      facts.forEach((name, value) -> System.out.printf("%-12s %s%n", name, value));
    }
  }
}
