package dev.postern.vault;

import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.state.Pem;
import dev.postern.vault.VaultSettings.ClientCertificate;
import io.netty.handler.ssl.JdkSslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.FileVisitOption;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;
import javax.net.ssl.SSLContext;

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
      SslContextBuilder tls = SslContextBuilder.forClient().sslProvider(SslProvider.JDK);
      if (client != null) {
        tls.keyManager(
            Pem.read(client.key(), "the client key for Vault").privateKey(),
            Pem.read(client.cert(), "the client certificate for Vault").certificates());
      }
      if (roots != null) {
        tls.trustManager(roots(roots));
      }
      return ((JdkSslContext) tls.build()).context();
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

  private static List<X509Certificate> roots(Path fileOrFolder) throws Misconfigured {
    List<X509Certificate> roots = new ArrayList<>();
    try (Stream<Path> tree = Files.walk(fileOrFolder, FileVisitOption.FOLLOW_LINKS)) {
      for (Path file : tree.filter(path -> !Files.isDirectory(path)).toList()) {
        certificates(file).forEach(root -> roots.add((X509Certificate) root));
      }
    } catch (IOException | UncheckedIOException e) {
      throw new Misconfigured(fileOrFolder + ": Vault's CA file is missing or cannot be read", e);
    }
    if (roots.isEmpty()) {
      throw new Misconfigured(noCertificate(fileOrFolder));
    }
    return roots;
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
}
