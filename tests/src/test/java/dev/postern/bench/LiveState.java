package dev.postern.bench;

import dev.postern.kit.Control;
import dev.postern.kit.CorporateProxy;
import dev.postern.kit.Reply;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Steps;
import dev.postern.kit.Wire;
import java.nio.file.Files;

/** Gives a proxy its temporary clients and grants: ten of each, or 10,000. */
record LiveState(Rig rig, String peer) {
  static final String PEER = "postern-live";
  static final String LARGE_PEER = "postern-live-10k";

  /**
   * A grant opens no private range. So the granted host has an address that looks public and is
   * never dialled, and a gateway on the load's core takes its name to the origin. Gives the keys of
   * {@code upstream}.
   */
  String startGateway() {
    CorporateProxy gateway = new CorporateProxy("bench", Rig.TOKEN);
    rig.own(gateway::close);
    gateway.routes(Rig.OPEN_HOST + ":" + rig.originPort, rig.originPort);
    return ", proxy: 'http://127.0.0.1:%d', proxyAuth: {user: bench, passwordFile: token}, noProxy: ['*.bench.test']"
        .formatted(gateway.port());
  }

  /**
   * Every grant is for the load's own client and host, the worst case. Gives that client's
   * password.
   */
  String fill(int port) {
    Control control = new Control(null, rig.folder.resolve(peer + "-state"));
    Steps.eventually().until(() -> Files.exists(control.state().resolve("control.sock")));
    int count = peer.equals(LARGE_PEER) ? 10_000 : 10;
    String password = "";
    for (int i = 0; i < count; i++) {
      password =
          control.change("POST", "clients", "{'policy': 'bench', 'ttl': '8h'}").text("password");
    }
    String authority = Rig.OPEN_HOST + ":" + rig.originPort;
    try (Wire wire = Wire.toLoopback(port)) {
      Reply denial =
          wire.send(
                  "GET http://%s%s HTTP/1.1\nHost: %1$s\nProxy-Authorization: %3$s\n\n"
                      .formatted(
                          authority,
                          rig.small.withoutCredential().path(),
                          Sandbox.basic("bench", password)))
              .reply();
      for (int i = 1; i < count; i++) {
        control.grant(denial, ", 'for': '8h', 'paths': ['/other/" + i + "']");
      }
      control.grant(denial, ", 'for': '8h'");
    }
    return password;
  }
}
