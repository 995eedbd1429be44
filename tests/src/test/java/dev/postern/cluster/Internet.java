package dev.postern.cluster;

import static dev.postern.kit.Steps.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import dev.postern.kit.Collector;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.security.KeyStore;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.LongAdder;
import javax.net.ssl.KeyManagerFactory;
import javax.net.ssl.SSLContext;

/** Every origin, on the one address that the cluster's DNS gives for every name. */
final class Internet {
  static final String ADDRESS = "11.0.0.1";

  private final Map<String, LongAdder> counts = new ConcurrentHashMap<>();

  /** The lines that came by OTLP. */
  final Queue<String> exported = new ConcurrentLinkedQueue<>();

  Internet(Path keyStore) throws Exception {
    System.setProperty("sun.net.httpserver.nodelay", "true");
    // An origin that closes an idle connection under a POST is not what the scenarios are about.
    System.setProperty("sun.net.httpserver.idleInterval", "3600");
    char[] password = "origin".toCharArray();
    KeyManagerFactory keys = KeyManagerFactory.getInstance("PKIX");
    keys.init(KeyStore.getInstance(keyStore.toFile(), password), password);
    SSLContext tls = SSLContext.getInstance("TLS");
    tls.init(keys.getKeyManagers(), null, null);
    HttpsServer secure = HttpsServer.create(new InetSocketAddress(ADDRESS, 443), 256);
    secure.setHttpsConfigurator(new HttpsConfigurator(tls));
    for (HttpServer server :
        List.of(secure, HttpServer.create(new InetSocketAddress(ADDRESS, 80), 16))) {
      server.setExecutor(Executors.newCachedThreadPool());
      server.createContext("/", exchange -> unchecked(() -> answer(exchange)));
      server.start();
    }
  }

  /** How many requests came whose path has this first segment. */
  long count(String segment) {
    return counts.getOrDefault(segment, new LongAdder()).sum();
  }

  /** A path that ends in {@code /stream} gets an event each second for a minute. */
  private void answer(HttpExchange exchange) throws Exception {
    try (exchange) {
      byte[] sent = exchange.getRequestBody().readAllBytes();
      String path = exchange.getRequestURI().getPath();
      if (path.equals("/v1/logs")) {
        Collector.parse(sent).forEach(record -> exported.add(record.getBody().getStringValue()));
      }
      counts.computeIfAbsent(path.split("/", -1)[1], first -> new LongAdder()).increment();
      if (path.endsWith("/stream")) {
        exchange.getResponseHeaders().add("Content-Type", "text/event-stream");
        exchange.sendResponseHeaders(200, 0);
        for (int second = 0; second < SteadyClient.STREAM_EVENTS; second++) {
          exchange.getResponseBody().write(("data: " + second + "\n\n").getBytes(UTF_8));
          exchange.getResponseBody().flush();
          Thread.sleep(1000);
        }
      } else if (exchange.getRequestMethod().equals("HEAD")) {
        exchange.sendResponseHeaders(200, -1);
      } else {
        boolean hasToken =
            ("Bearer " + Fleet.TOKEN)
                .equals(exchange.getRequestHeaders().getFirst("Authorization"));
        byte[] body = (hasToken ? "served with the token\n" : "served\n").getBytes(UTF_8);
        exchange.sendResponseHeaders(200, body.length);
        exchange.getResponseBody().write(body);
      }
    }
  }
}
