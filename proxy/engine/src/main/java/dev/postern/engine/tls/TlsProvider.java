package dev.postern.engine.tls;

import io.netty.handler.ssl.ApplicationProtocolConfig;
import io.netty.handler.ssl.ApplicationProtocolConfig.Protocol;
import io.netty.handler.ssl.ApplicationProtocolConfig.SelectedListenerFailureBehavior;
import io.netty.handler.ssl.ApplicationProtocolConfig.SelectorFailureBehavior;
import io.netty.handler.ssl.OpenSsl;
import java.util.List;

/** Which TLS implementation this platform gets, and the settings that both sides share. */
public final class TlsProvider {
  static final List<String> VERSIONS = List.of("TLSv1.3", "TLSv1.2");

  private TlsProvider() {}

  public static String name() {
    return isNative() ? "BoringSSL" : "JDK";
  }

  static boolean isNative() {
    return OpenSsl.isAvailable();
  }

  static ApplicationProtocolConfig alpn(boolean http2) {
    return new ApplicationProtocolConfig(
        Protocol.ALPN,
        SelectorFailureBehavior.NO_ADVERTISE,
        SelectedListenerFailureBehavior.ACCEPT,
        http2 ? List.of("h2", "http/1.1") : List.of("http/1.1"));
  }
}
