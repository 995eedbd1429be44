package dev.postern.kit;

/** A port on loopback that speaks TLS from its first byte, with a certificate from this CA. */
public record TlsPort(int port, TestCa ca) {
  public Wire connect() {
    return Wire.toLoopback(port).startTls(ca.trust(), null);
  }

  public Wire connectAs(TestCa.Identity client) {
    return Wire.toLoopback(port).startTls(ca.trustAs(client), null);
  }
}
