package dev.postern.app.cli;

import dev.postern.app.config.Config;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.metrics.Metrics;
import dev.postern.engine.secret.SecretStore;
import dev.postern.engine.tls.LocalCa;
import dev.postern.engine.tls.TrustFiles;
import dev.postern.substrate.CaPool;
import dev.postern.vault.VaultCa;
import dev.postern.vault.VaultPki;
import java.security.cert.X509Certificate;
import java.util.List;

/** The configured CA, for commands that need its certificates but sign nothing. */
final class CertificateAuthorities {
  private CertificateAuthorities() {}

  static TrustFiles trustFiles(Config config) {
    return new TrustFiles(config.stateDir(), config.upstream().caFiles(), config.ca().alsoTrust());
  }

  static boolean exists(Config config) {
    if (config.ca().vault() != null) {
      return new TrustFiles(config.stateDir()).exist() && !LocalCa.exists(config.stateDir());
    }
    return config.ca().cert() != null
        || config.ca().pool() != null
        || LocalCa.exists(config.stateDir());
  }

  /**
   * What sandboxes must trust, written to the state folder if it is not there. Vault is asked only
   * in that case, so a shell beside a running proxy needs no login.
   */
  static List<X509Certificate> published(Config config) throws Misconfigured {
    return config.ca().vault() != null && exists(config)
        ? new TrustFiles(config.stateDir()).read()
        : publish(config);
  }

  /** Makes or fetches the CA, and brings the state folder up to date. */
  static List<X509Certificate> publish(Config config) throws Misconfigured {
    if (config.ca().pool() != null) {
      return CaPool.open(config.ca().pool(), trustFiles(config)).trusted();
    }
    VaultPki pki = config.ca().vault();
    if (pki == null) {
      return LocalCa.open(config.ca().cert(), config.ca().key(), trustFiles(config)).trusted();
    }
    // This is the request that the proxy will make, so it also checks the login and Vault's policy.
    SecretStores stores = SecretStores.open(config, new Metrics());
    try {
      VaultCa.open(pki, stores.requireVault(), trustFiles(config)).close();
    } finally {
      stores.stored().forEach(SecretStore::close);
    }
    return new TrustFiles(config.stateDir()).read();
  }
}
