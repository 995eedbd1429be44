package dev.postern.kit;

import java.nio.file.Path;
import java.util.List;

/** Certificates and servers from the openssl command, for TLS that the JDK would not set up. */
public final class OpenSsl {
  /** The PEM files of a certificate and its key. */
  public record Pair(Path certificate, Path key) {}

  private final Lab lab;
  private final Pair root;

  public OpenSsl(Lab lab) {
    this.lab = lab;
    root = new Pair(lab.ca().certificateFile(), lab.file("ca.key", lab.ca().root().keyPem()));
  }

  /** The lab's CA. */
  public Pair root() {
    return root;
  }

  /** {@code options} are those of {@code openssl req}, and begin with the type of key. */
  public Pair issue(Pair issuer, String name, String options) {
    Path folder = lab.folder();
    Pair pair = new Pair(folder.resolve("crt.pem"), folder.resolve("key.pem"));
    lab.command("openssl", "req", "-x509", "-config", "/dev/null", "-noenc", "-days", 1)
        .with("-subj", "/CN=" + name, "-addext", "subjectAltName=DNS:" + name)
        .with("-CA", issuer.certificate(), "-CAkey", issuer.key())
        .with("-out", pair.certificate(), "-keyout", pair.key(), "-newkey")
        .with((Object[]) options.split(" "))
        .output();
    return pair;
  }

  /** Answers 200 to a GET. {@code options} are those of {@code openssl s_server}. */
  public Site serve(String host, Pair pair, List<?> options) {
    Running server =
        lab.command("openssl", "s_server", "-accept", "127.0.0.1:0", "-www")
            .with("-cert", pair.certificate(), "-key", pair.key())
            .with(options.toArray())
            .start();
    return lab.site(host, Integer.parseInt(server.awaitOutput("ACCEPT .*:(\\d+)\\n").group(1)));
  }
}
