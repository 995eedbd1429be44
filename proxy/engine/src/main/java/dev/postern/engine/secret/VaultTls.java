package dev.postern.engine.secret;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.secret.VaultSettings.ClientCertificate;
import dev.postern.engine.state.Pem;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.FileVisitOption;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;
import javax.net.ssl.KeyManager;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;

/** TLS for a Vault with a private CA, or one that asks for a client certificate. */
final class VaultTls {
  private VaultTls() {}

  static SSLContext context(VaultSettings settings) throws Misconfigured {
    Path roots = settings.caFile();
    ClientCertificate client = settings.clientCertificate();
    try {
      if (roots == null && client == null) {
        return SSLContext.getDefault();
      }
      SSLContext context = SSLContext.getInstance("TLS");
      context.init(client == null ? null : keys(client), roots == null ? null : trust(roots), null);
      return context;
    } catch (IOException | GeneralSecurityException e) {
      throw new Misconfigured("Vault's TLS settings cannot be used: " + e.getMessage(), e);
    }
  }

  /** Changes when one of the files is replaced. */
  static List<Long> modificationTimes(VaultSettings settings) {
    List<Path> files = new ArrayList<>();
    if (settings.caFile() != null) {
      com.google.common.io.Files.fileTraverser()
          .breadthFirst(settings.caFile().toFile())
          .forEach(one -> files.add(one.toPath()));
    }
    ClientCertificate client = settings.clientCertificate();
    if (client != null) {
      files.addAll(List.of(client.cert(), client.key()));
    }
    return files.stream().map(file -> file.toFile().lastModified()).toList();
  }

  private static KeyManager[] keys(ClientCertificate client)
      throws Misconfigured, IOException, GeneralSecurityException {
    char[] noPassword = {};
    KeyStore store = emptyStore();
    store.setKeyEntry(
        "client",
        Pem.read(client.key(), "the client key for Vault").privateKey(),
        noPassword,
        Pem.read(client.cert(), "the client certificate for Vault")
            .certificates()
            .toArray(Certificate[]::new));
    var keys = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
    keys.init(store, noPassword);
    return keys.getKeyManagers();
  }

  private static TrustManager[] trust(Path fileOrFolder)
      throws Misconfigured, IOException, GeneralSecurityException {
    KeyStore store = emptyStore();
    try (Stream<Path> tree = Files.walk(fileOrFolder, FileVisitOption.FOLLOW_LINKS)) {
      for (Path file : tree.filter(path -> !Files.isDirectory(path)).toList()) {
        for (Certificate root : certificates(file)) {
          store.setCertificateEntry("root-" + store.size(), root);
        }
      }
    } catch (IOException | UncheckedIOException e) {
      throw new Misconfigured(fileOrFolder + ": Vault's CA file is missing or cannot be read", e);
    }
    if (store.size() == 0) {
      throw new Misconfigured(noCertificate(fileOrFolder));
    }
    var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
    trust.init(store);
    return trust.getTrustManagers();
  }

  private static Collection<? extends Certificate> certificates(Path file)
      throws Misconfigured, IOException {
    try (InputStream pem = Files.newInputStream(file)) {
      return CertificateFactory.getInstance("X.509").generateCertificates(pem);
    } catch (CertificateException e) {
      throw new Misconfigured(noCertificate(file), e);
    }
  }

  private static String noCertificate(Path file) {
    return file + ": Vault's CA file holds no PEM certificate";
  }

  private static KeyStore emptyStore() throws IOException, GeneralSecurityException {
    KeyStore store = KeyStore.getInstance(KeyStore.getDefaultType());
    store.load(null, null);
    return store;
  }
}
