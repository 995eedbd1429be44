package dev.postern.kit;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.net.Proxy;
import java.net.URL;
import java.nio.file.Path;
import java.util.stream.IntStream;
import org.eclipse.jgit.api.Git;
import org.eclipse.jgit.transport.RefSpec;
import org.eclipse.jgit.transport.TransportHttp;
import org.eclipse.jgit.transport.http.HttpConnection;
import org.eclipse.jgit.transport.http.JDKHttpConnectionFactory;

/** JGit as a client of the proxy. */
public final class JGit {
  private JGit() {}

  /** Pushes HEAD to enough branches that JGit compresses them, and gives their statuses. */
  public static String push(Postern postern, Path repository, String url, String prefix)
      throws Exception {
    var proxy = new Proxy(Proxy.Type.HTTP, Loopback.port(postern.port()));
    var connections =
        new JDKHttpConnectionFactory() {
          @Override
          public HttpConnection create(URL target, Proxy unused) throws IOException {
            return super.create(target, proxy);
          }
        };
    try (Git git = Git.open(repository.toFile())) {
      git.getRepository().getConfig().setBoolean("http", null, "sslVerify", false);
      return git
          .push()
          .setRemote(url)
          .setRefSpecs(
              IntStream.range(0, 20)
                  .mapToObj(n -> new RefSpec("HEAD:refs/heads/" + prefix + n))
                  .toList())
          .setTransportConfigCallback(
              transport -> ((TransportHttp) transport).setHttpConnectionFactory(connections))
          .call()
          .iterator()
          .next()
          .getRemoteUpdates()
          .stream()
          .map(update -> update.getStatus().name())
          .distinct()
          .collect(joining(" "));
    }
  }
}
