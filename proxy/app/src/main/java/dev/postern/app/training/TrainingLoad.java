package dev.postern.app.training;

import io.netty.handler.ssl.JdkSslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import io.netty.util.NetUtil;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ProxySelector;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.net.http.HttpResponse.BodyHandlers;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import javax.net.ssl.SSLContext;

/** What sandboxes send: both HTTP versions, uploads, downloads, refusals, and many connections. */
final class TrainingLoad {
  private static final int CLIENTS = 12;

  private final InetSocketAddress proxy;
  private final SSLContext trust;
  private final int originPort;

  TrainingLoad(int proxyPort, Path ca, int originPort) throws IOException {
    this.originPort = originPort;
    proxy = new InetSocketAddress(NetUtil.LOCALHOST4, proxyPort);
    trust =
        ((JdkSslContext)
                SslContextBuilder.forClient()
                    .sslProvider(SslProvider.JDK)
                    .trustManager(ca.toFile())
                    .build())
            .context();
  }

  /** Each connection carries {@code rounds} small requests, and then the other kinds. */
  void send(int rounds) throws IOException, InterruptedException {
    for (int i = 0; i < CLIENTS; i++) {
      HttpClient client =
          HttpClient.newBuilder()
              .version(i % 2 == 0 ? HttpClient.Version.HTTP_1_1 : HttpClient.Version.HTTP_2)
              .proxy(ProxySelector.of(proxy))
              .sslContext(trust)
              .build();
      for (String host : List.of("h1.test", "h2.test", "open.test")) {
        for (int round = 0; round < rounds; round++) {
          expect(200, client, to(host, "30?page=" + round));
        }
        expect(200, client, to(host, "20000"));
        expect(200, client, to(host, "300").header("Accept-Encoding", "gzip, br"));
        expect(200, client, to(host, "30").POST(BodyPublishers.ofString("{\"text\":\"hello\"}")));
      }
      expect(403, client, to("denied.test", "1"));
    }
  }

  private HttpRequest.Builder to(String host, String target) {
    return HttpRequest.newBuilder(URI.create("https://" + host + ":" + originPort + "/" + target))
        .header("Accept", "*/*")
        .header("Content-Type", "application/json")
        .timeout(Duration.ofSeconds(60));
  }

  private static void expect(int status, HttpClient client, HttpRequest.Builder request)
      throws IOException, InterruptedException {
    HttpResponse<Void> response = client.send(request.build(), BodyHandlers.discarding());
    if (response.statusCode() != status) {
      throw new IOException(response.uri() + " got status " + response.statusCode());
    }
  }
}
