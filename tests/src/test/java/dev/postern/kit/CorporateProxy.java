package dev.postern.kit;

import io.netty.handler.codec.http.DefaultFullHttpResponse;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.HttpVersion;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import org.littleshoot.proxy.HttpFilters;
import org.littleshoot.proxy.HttpFiltersAdapter;
import org.littleshoot.proxy.HttpFiltersSourceAdapter;
import org.littleshoot.proxy.HttpProxyServer;
import org.littleshoot.proxy.ProxyAuthenticator;
import org.littleshoot.proxy.impl.DefaultHttpProxyServer;

/** LittleProxy with a login. It reaches only the sites it is given, and refuses CONNECT to 80. */
public final class CorporateProxy implements AutoCloseable {
  public static final String ALIAS = "inner-gateway";

  private final Map<String, Integer> ports = new ConcurrentHashMap<>();
  private final List<String> requests = new CopyOnWriteArrayList<>();
  private final HttpProxyServer server;
  private final String user;
  private volatile String password;

  public CorporateProxy(String user, String firstPassword) {
    this.user = user;
    password = firstPassword;
    server =
        DefaultHttpProxyServer.bootstrap()
            .withAddress(Loopback.port(0))
            .withProxyAlias(ALIAS)
            .withServerResolver(this::resolve)
            .withProxyAuthenticator(
                new ProxyAuthenticator() {
                  @Override
                  public boolean authenticate(String name, String given) {
                    return name.equals(user) && given.equals(password);
                  }

                  @Override
                  public String getRealm() {
                    return ALIAS;
                  }
                })
            .withFiltersSource(
                new HttpFiltersSourceAdapter() {
                  @Override
                  public HttpFilters filterRequest(HttpRequest request) {
                    return filter(request);
                  }
                })
            .start();
  }

  /** The origin under a name and port that only this proxy knows. */
  public Site publishes(Site origin, String host, int port) {
    routes(host + ":" + port, origin.port());
    return new Site(origin.secure() ? "https" : "http", host, port);
  }

  public int port() {
    return server.getListenAddress().getPort();
  }

  public void changePassword(String next) {
    password = next;
  }

  /** The method and target of each request that had the right login. */
  public List<String> requests() {
    return List.copyOf(requests);
  }

  private HttpFilters filter(HttpRequest request) {
    String line = request.method() + " " + request.uri();
    requests.add(line);
    return new HttpFiltersAdapter(request) {
      @Override
      public HttpResponse clientToProxyRequest(HttpObject part) {
        return line.matches("CONNECT .*:80")
            ? new DefaultFullHttpResponse(HttpVersion.HTTP_1_1, HttpResponseStatus.FORBIDDEN)
            : null;
      }
    };
  }

  private InetSocketAddress resolve(String host, int port) throws UnknownHostException {
    Integer real = ports.get(host + ":" + port);
    if (real == null) {
      throw new UnknownHostException(host);
    }
    return Loopback.port(real);
  }

  @Override
  public void close() {
    server.abort();
  }

  /** Sends a proxy's traffic here, so that it can reach an origin with no private range opened. */
  public Setup carries(Setup setup) {
    return carries(setup, "api.test");
  }

  /** The same, for all but the hosts that this pattern names. */
  public Setup carries(Setup setup, String direct) {
    return setup
        .upstream("proxy", "'http://127.0.0.1:" + port() + "'")
        .upstream("proxyAuth", "{user: " + user + ", passwordEnv: GATEWAY_PASSWORD}")
        .upstream("noProxy", "['" + direct + "']")
        .env("GATEWAY_PASSWORD", password);
  }

  public void routes(String authority, int loopbackPort) {
    ports.put(authority, loopbackPort);
  }
}
