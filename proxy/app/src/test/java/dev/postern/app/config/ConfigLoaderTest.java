package dev.postern.app.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.core.identity.ClientEntry;
import dev.postern.core.net.Cidr;
import dev.postern.core.net.Host;
import dev.postern.core.net.IpLiteral;
import dev.postern.core.net.Limits;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.audit.AuditSettings;
import dev.postern.vault.VaultAuth;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConfigLoaderTest {
  @TempDir Path folder;

  private Config load(String yaml, Overrides flags, Map<String, String> environment)
      throws Exception {
    Path file = Files.writeString(folder.resolve("postern.yaml"), "version: 1\n" + yaml);
    return ConfigLoader.load(file, flags, environment);
  }

  private Config load(String yaml) throws Exception {
    return load(yaml, Overrides.NONE, Map.of());
  }

  private static InetSocketAddress socket(String address, int port) {
    return new InetSocketAddress(IpLiteral.parse(address), port);
  }

  @Test
  void withNoFileEverythingHasADefault() throws Exception {
    Config config = ConfigLoader.load(null, Overrides.NONE, Map.of("HOME", "/home/op"));

    assertThat(config.listen()).isEqualTo(socket("127.0.0.1", 3128));
    assertThat(config.admin()).isEqualTo(socket("127.0.0.1", 9901));
    assertThat(config.policy()).isNull();
    assertThat(config.vault()).isNull();
    assertThat(config.audit().file()).hasToString("/home/op/.local/state/postern/audit.jsonl");
    assertThat(config.limits())
        .usingRecursiveComparison()
        .ignoringFieldsMatchingRegexes("max(Connections|Requests).*", "lowered") // By ulimit -n.
        .isEqualTo(Limits.DEFAULTS);
    assertThat(config.limits().idleTimeout())
        .as("a model may think this long before its first byte")
        .isGreaterThan(Duration.ofMinutes(2));
    assertThat(ConfigLoader.load(null, Overrides.NONE, Map.of("XDG_STATE_HOME", "/x")).stateDir())
        .hasToString("/x/postern");
  }

  @Test
  void readsEverySectionWithPathsFromTheFile() throws Exception {
    Config config =
        load(
            """
            listen: 0.0.0.0:8080
            admin: "[::1]:0"
            policy: policies/
            stateDir: state/
            ca: {cert: ca.crt, key: ca.key}
            vault: {address: "https://vault.test", caFile: v.pem, auth: {method: token}}
            upstream:
              caFiles: [corp.pem]
              hosts: {API.corp.example: 10.20.0.7}
              denyRanges: [203.0.113.0/24]
              dnsServers: [192.0.2.53, "127.0.0.1:5353"]
            audit: {file: a.jsonl, rotateSize: 1MiB, keep: 3, signingKey: sign.pem}
            clients:
              - {name: ci, policy: build, cidr: 192.0.2.0/24}
              - {name: hosted, policy: agent, tokenSha256: HASH}
            limits: {idleTimeout: 30m, maxHeaderBytes: 128KiB, maxStreams: 9}
            """
                .replace("HASH", "AB".repeat(32)));

    assertThat(config.listen()).isEqualTo(socket("0.0.0.0", 8080));
    assertThat(config.admin()).isEqualTo(socket("::1", 0));
    assertThat(config.policy()).isEqualTo(folder.resolve("policies"));
    assertThat(config.stateDir()).isEqualTo(folder.resolve("state"));
    assertThat(config.ca())
        .isEqualTo(
            new CaSettings(
                folder.resolve("ca.crt"), folder.resolve("ca.key"), null, null, List.of()));
    assertThat(config.vault().caFile()).isEqualTo(folder.resolve("v.pem"));
    assertThat(config.vault().port()).isEqualTo(443);
    assertThat(config.upstream().caFiles()).containsExactly(folder.resolve("corp.pem"));
    assertThat(config.upstream().hosts())
        .containsEntry(Host.parse("api.corp.example"), List.of(IpLiteral.parse("10.20.0.7")));
    assertThat(config.upstream().denyRanges()).containsExactly(Cidr.parse("203.0.113.0/24"));
    assertThat(config.upstream().dnsServers())
        .containsExactly(socket("192.0.2.53", 53), socket("127.0.0.1", 5353));
    assertThat(config.audit())
        .isEqualTo(
            new AuditSettings(folder.resolve("a.jsonl"), 1 << 20, 3, folder.resolve("sign.pem")));
    assertThat(config.clients().listed())
        .containsExactly(
            new ClientEntry("ci", "build", Cidr.parse("192.0.2.0/24"), null),
            new ClientEntry("hosted", "agent", null, "ab".repeat(32)));
    assertThat(config.limits().idleTimeout()).isEqualTo(Duration.ofMinutes(30));
    assertThat(config.limits().maxHeaderBytes()).isEqualTo(128 << 10);
    assertThat(config.limits().maxStreams()).isEqualTo(9);
  }

  @Test
  void flagsOutrankTheFile() throws Exception {
    Overrides flags =
        new Overrides(
            Path.of("p.yaml"),
            new InetSocketAddress(InetAddress.getLoopbackAddress(), 1),
            null,
            Path.of("/s"),
            "-");

    Config config =
        load("listen: 0.0.0.0:2\npolicy: q\nstateDir: t\naudit: {file: a}", flags, Map.of());

    assertThat(config.listen()).isEqualTo(socket("127.0.0.1", 1));
    assertThat(config.policy()).isEqualTo(Path.of("p.yaml").toAbsolutePath());
    assertThat(config.stateDir()).hasToString("/s");
    assertThat(config.audit().file()).isNull();
    assertThat(load("audit: {file: '-'}").audit().file()).isNull();
  }

  @Test
  void vaultKeysFallBackToTheirVariables() throws Exception {
    Map<String, String> variables =
        Map.of("VAULT_ADDR", "https://a.test", "VAULT_NAMESPACE", "eng", "VAULT_TOKEN", "hunter2");

    Config config = load("vault: {address: 'https://b.test'}", Overrides.NONE, variables);

    assertThat(config.vault().address()).hasHost("b.test");
    assertThat(config.vault().namespace()).isEqualTo("eng");
    assertThat(config.vault().auth()).isInstanceOf(VaultAuth.Token.class);
    assertThat(config.toString()).doesNotContain("hunter2");
    assertThat(load("vault: {}", Overrides.NONE, variables).vault().address()).hasHost("a.test");
  }

  @Test
  void flagCannotOpenTheProxyToTheNetworkEither() {
    Overrides flags = new Overrides(null, new InetSocketAddress("::", 3128), null, null, null);

    assertThatThrownBy(() -> ConfigLoader.load(null, flags, Map.of()))
        .hasMessageStartingWith("--listen: listening beyond loopback");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          listen: 0.0.0.0:3128 | beyond loopback
          listen: proxy.test:3128 | an IP address and a port
          listen: 127.0.0.1:65536 | up to 65535
          admin: 127.0.0.1:3128 | both 3128
          lisen: 127.0.0.1:1 | did you mean "listen"
          ca: {cert: a} | "key" is missing
          ca: {vault: {mount: pki}} | needs its address
          ca: {vault: {mount: pki}, key: k} | two sources
          ca: {vault: {mount: pki/../sys}} | write a name
          ca: {vault: {mount: pki, ttl: 1s}} | 5s or more
          vault: {} | "address" is missing
          vault: {address: "https://me:hunter2@v.test"} | must be a URL
          vault: {address: "https://v.test", auth: {method: approle, roleIdFile: a}} | "secretIdFile" is missing
          vault: {address: "https://v.test", auth: {method: kubernetes}} | "role" is missing
          vault: {address: "https://v.test", auth: {method: kubernetes, role: r, mount: ../sys}} | not the path
          vault: {address: "https://v.test", auth: {method: ldap, user: a}} | cannot be "ldap"
          vault: {address: "https://v.test", grace: soon} | a duration
          vault: {address: "https://v.test", leaseIdle: 0s} | above zero
          vault: {address: "https://v.test", auth: {method: token, token: hunter2}} | unknown key
          upstream: {proxy: "https://me:hunter2@gateway.test"} | write http://host:port
          upstream: {proxy: "http://me:hunter2"} | port must be a number
          upstream: {proxy: "http://me:hunter2%@gateway.test"} | percent sign
          upstream: {proxy: "http://g.test", proxyAuth: {user: me}} | needs one password
          upstream: {proxy: "http://g.test", noProxy: [.corp.test]} | *.suffix
          upstream: {noProxy: [a.test]} | add proxy
          upstream: {hosts: {a.test: b.test}} | write an IP address
          upstream: {hosts: {a.test: 192.0.2.1, A.test: 192.0.2.2}} | another spelling
          upstream: {denyRanges: [10.0.0.1/8]} | beyond its prefix
          audit: {keep: -1} | whole number
          clients: [] | is empty
          clients: [{name: a, policy: p}] | nothing identifies
          clients: [{name: a, policy: p, tokenSha256: hunter2}] | 64 hex digits
          clients: [{name: a, policy: p, cidr: 192.0.2.1}, {name: b, policy: q, cidr: 192.0.2.1}] | same cidr
          clients: [{name: a, policy: p, cidr: 192.0.2.1}, {name: a, policy: q, cidr: 192.0.2.2}] | same name
          clients: [{name: a, policy: p, spiffe: "spiffe://a.test/*"}] | set listenTls.clientCa
          clients: [{name: a, policy: p, cidr: 192.0.2.1, destination: host}] | sni
          clients: [{name: a, policy: p, jwt: {issuer: i, jwksUrl: "https://i.test", audience: a}}] | pin a claim
          clients: [{name: a, policy: p, jwt: {issuer: i, jwksUrl: "https://i.test", audience: a, claims: {}}}] | pin a claim
          clients: [{name: a, policy: p, jwt: {issuer: i, jwksUrl: "https://i.test", audience: a, claims: {t: }}}] | no value
          clients: [{name: a, policy: p, jwt: {issuer: i, jwksUrl: "https://i.test", claims: {t: u}}}] | "audience" is missing
          clients: [{name: a, policy: p, jwt: {issuer: i, jwksUrl: "http://i.test", audience: a, claims: {t: u}}}] | https://
          clients: [{name: a/b, policy: p, jwt: {issuer: i, jwksUrl: "https://i.test", audience: a, claims: {t: u}}}] | slash
          listenForwarded: {address: 127.0.0.1:1, cert: c, key: k, headerPrefix: a-, tokenHeader: t} | add clients
          limits: {idleTimeout: 30} | a duration
          limits: {connectTimeout: 30d} | too long
          limits: {maxStreams: 0} | whole number
          """)
  void mistakeGetsOneLineWithItsPlace(String yaml, String expected) {
    assertThatThrownBy(() -> load(yaml))
        .isInstanceOf(Misconfigured.class)
        .hasMessageStartingWith(folder.resolve("postern.yaml") + ":2: ")
        .hasMessageContaining(expected)
        .hasMessageNotContainingAny("\n", "hunter2");
  }
}
