package dev.postern.kit;

import static dev.postern.kit.Steps.eventually;
import static dev.postern.kit.Steps.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.TextNode;
import dev.postern.testkit.ReservedPorts;
import dev.postern.testkit.VaultServer;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** What the black-box tests do to a {@link VaultServer} as its operator. */
public final class Vault implements AutoCloseable {
  private final Lab lab;
  private final VaultServer server;
  private Path auditFile;

  Vault(Lab lab) {
    this(lab, "");
  }

  /** With more server configuration, such as a second listener. Have the lab own it. */
  public Vault(Lab lab, String hcl) {
    this.lab = lab;
    server = unchecked(() -> VaultServer.start(lab.folder(), hcl));
  }

  public int port() {
    return server.address().getPort();
  }

  public String address() {
    return server.address().toString();
  }

  public String token() {
    return server.rootToken();
  }

  /** Runs the {@code vault} command as root, and gives its output. */
  public String run(Object... arguments) {
    return lab.command("vault", arguments)
        .env("VAULT_ADDR", address())
        .env("VAULT_TOKEN", token())
        .output();
  }

  /** Calls the API as root, much faster than the command does. The JSON may use single quotes. */
  public JsonNode write(String path, String json) {
    return succeeded(call("POST", path, json.replace('\'', '"')));
  }

  /** Stores the value in the field {@code token} of {@code secret/agents/NAME}. */
  public void store(String name, String value) {
    succeeded(
        call("POST", "secret/data/agents/" + name, "{\"data\":{\"token\":" + quoted(value) + "}}"));
  }

  public JsonNode read(String path) {
    return succeeded(call("GET", path, ""));
  }

  /** Whether Kubernetes auth accepts this ServiceAccount token for the role. */
  public boolean admits(String role, String jwt) {
    String login = "{\"role\":" + quoted(role) + ",\"jwt\":" + quoted(jwt) + "}";
    return call("POST", "auth/kubernetes/login", login).statusCode() == 200;
  }

  /** Whether the AppRole at this mount accepts the pair. */
  public boolean admits(String mount, String roleId, String secretId) {
    String login = "{\"role_id\":" + quoted(roleId) + ",\"secret_id\":" + quoted(secretId) + "}";
    return call("POST", "auth/" + mount + "/login", login).statusCode() == 200;
  }

  public void delete(String path) {
    succeeded(call("DELETE", path, ""));
  }

  /** Loads {@code deploy/vault/NAME.hcl} unchanged, as the policy NAME. */
  public void shippedPolicy(String name) {
    Path file = Lab.checkout().resolve("deploy/vault/" + name + ".hcl");
    policy(name, unchecked(() -> Files.readString(file)));
  }

  public void policy(String name, String hcl) {
    succeeded(call("PUT", "sys/policies/acl/" + name, "{\"policy\":" + quoted(hcl) + "}"));
  }

  /** A token with these policies, separated by commas, and without Vault's default policy. */
  public String tokenWith(String policies) {
    String list = policies.replace(",", "','");
    return write(
            "auth/token/create",
            "{'policies': ['" + list + "'], 'no_default_policy': true, 'ttl': '1h'}")
        .at("/auth/client_token")
        .asText();
  }

  /** An AppRole mount with one role, and the files that log in to it. */
  public record AppRole(String mount, Path roleIdFile, Path secretIdFile) {
    /** The value of {@code vault.auth}. */
    public String auth() {
      return "{method: approle, mount: %s, roleIdFile: '%s', secretIdFile: '%s'}"
          .formatted(mount, roleIdFile, secretIdFile);
    }

    public String path() {
      return "auth/" + mount + "/role/postern";
    }
  }

  /** Mounts AppRole with one role, and gives the {@code auth} value that logs in to it. */
  public String appRole(String mount, String policies, String ttl, String maxTtl) {
    return mountAppRole(mount, policies, ttl, maxTtl).auth();
  }

  public AppRole mountAppRole(String mount, String policies, String ttl, String maxTtl) {
    String role = "auth/" + mount + "/role/postern";
    write("sys/auth/" + mount, "{'type': 'approle'}");
    write(
        role,
        "{'token_policies': '%s', 'token_no_default_policy': true, 'token_ttl': '%s', 'token_max_ttl': '%s'}"
            .formatted(policies, ttl, maxTtl));
    String roleId = succeeded(call("GET", role + "/role-id", "")).at("/data/role_id").asText();
    String secretId = write(role + "/secret-id", "{}").at("/data/secret_id").asText();
    return new AppRole(
        mount, lab.file("role-id", roleId + "\n"), lab.file("secret-id", secretId + "\n"));
  }

  /**
   * Starts a real Vault Proxy with its cache on, which logs in to the role, and gives its address.
   *
   * @param useAutoAuthToken {@code true}, {@code false} or {@code force}
   */
  public String proxy(AppRole role, String useAutoAuthToken) {
    int listen = ReservedPorts.next();
    String hcl =
        """
        vault { address = "%s" }
        cache {}
        api_proxy { use_auto_auth_token = "%s" }
        listener "tcp" {
          address = "127.0.0.1:%d"
          tls_disable = true
          require_request_header = true
        }
        auto_auth {
          method "approle" {
            mount_path = "auth/%s"
            config = {
              role_id_file_path = "%s"
              secret_id_file_path = "%s"
              remove_secret_id_file_after_reading = false
            }
          }
          sink "file" { config = { path = "%s" } }
        }
        """
            .formatted(
                address(),
                useAutoAuthToken,
                listen,
                role.mount(),
                role.roleIdFile(),
                role.secretIdFile(),
                lab.folder().resolve("sink"));
    lab.command("vault", "proxy", "-config=" + lab.file("proxy.hcl", hcl))
        .start()
        .awaitOutput("token written");
    return "http://127.0.0.1:" + listen;
  }

  /** The live leases of a secret's path, or the live tokens of a login path. */
  public List<String> leases(String path) {
    HttpResponse<String> answer = call("LIST", "sys/leases/lookup/" + path + "/", "");
    List<String> ids = new ArrayList<>();
    if (answer.statusCode() != 404) {
      succeeded(answer).at("/data/keys").forEach(id -> ids.add(id.asText()));
    }
    return ids;
  }

  /** Turns on Vault's own audit device, with values in the clear, for {@link #answers}. */
  public void recordCalls() {
    auditFile = lab.folder().resolve("vault-audit.jsonl");
    write(
        "sys/audit/file",
        "{'type': 'file', 'options': {'log_raw': 'true', 'file_path': '" + auditFile + "'}}");
  }

  /** Vault's record of each call with this operation, such as {@code read}, on this API path. */
  public List<JsonNode> answers(String operation, String path) {
    String text = unchecked(() -> new String(Files.readAllBytes(auditFile), UTF_8));
    return text.substring(0, text.lastIndexOf('\n') + 1)
        .lines()
        .filter(line -> line.contains(path))
        .map(Audit::parse)
        .filter(line -> line.path("type").asText().equals("response"))
        .filter(line -> line.at("/request/operation").asText().equals(operation))
        .filter(line -> line.at("/request/path").asText().equals(path))
        .toList();
  }

  public void whileSealed(Steps.Step step) {
    write("sys/seal", "{}");
    try {
      unchecked(step);
    } finally {
      write("sys/unseal", "{'key': '" + server.unsealKey() + "'}");
      eventually().until(() -> call("GET", "sys/mounts", "").statusCode() == 200);
    }
  }

  private HttpResponse<String> call(String method, String path, String body) {
    return unchecked(() -> server.call(method, path, token(), body));
  }

  private static JsonNode succeeded(HttpResponse<String> answer) {
    assertThat(answer.statusCode()).as("%s: %s", answer.uri(), answer.body()).isBetween(200, 204);
    return Audit.parse(answer.body());
  }

  private static String quoted(String text) {
    return TextNode.valueOf(text).toString();
  }

  @Override
  public void close() {
    server.close();
  }
}
