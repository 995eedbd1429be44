package dev.postern.blackbox;

import static dev.postern.kit.Steps.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Lab;
import dev.postern.kit.Postern;
import dev.postern.kit.Sandbox;
import dev.postern.kit.Setup;
import dev.postern.kit.Site;
import dev.postern.kit.TestCa;
import dev.postern.kit.TokenIssuer;
import dev.postern.kit.Tools;
import dev.postern.kit.Vault;
import java.util.regex.Matcher;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Tokens from oidc-provider, a certified OAuth2 server, and an API that has it check each one. */
class OAuth2ServerTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final String SECRET = "a+b/c:d e%" + TokenIssuer.random();

  /** It prints the refresh token that a user's consent would have given. */
  static final String SERVER =
      """
      import { createServer } from "node:https";
      const { default: Provider } = await import(process.env.PROVIDER);
      const client = (client_id, token_endpoint_auth_method) => ({
        client_id, token_endpoint_auth_method, client_secret: process.env.SECRET,
        grant_types: ["client_credentials", "authorization_code", "refresh_token"],
        redirect_uris: ["https://app.example/"],
      });
      const provider = new Provider("https://login.test", {
        clients: [client("basic", "client_secret_basic"), client("post", "client_secret_post")],
        scopes: ["openid", "offline_access", "read", "write"],
        features: { clientCredentials: { enabled: true } },
        rotateRefreshToken: true,
        ttl: { AccessToken: 3, ClientCredentials: 600 },
      });
      const grant = new provider.Grant({ accountId: "ada", clientId: "basic" });
      grant.addOIDCScope("offline_access read");
      const refresh = await new provider.RefreshToken({
        accountId: "ada", client: await provider.Client.find("basic"), grantId: await grant.save(),
        scope: "offline_access read", gty: "authorization_code",
      }).save();
      const oauth2 = provider.callback();
      const server = createServer({ key: process.env.KEY, cert: process.env.CERT }, async (request, response) => {
        if (!request.url.startsWith("/api/")) return oauth2(request, response);
        const sent = request.headers.authorization.replace("Bearer ", "");
        const token = (await provider.ClientCredentials.find(sent)) ?? (await provider.AccessToken.find(sent));
        response.writeHead(token ? 200 : 401).end(`${token?.accountId ?? token?.clientId} may ${token?.scope}`);
      });
      server.listen(0, "127.0.0.1", () => console.log(`port ${server.address().port} refresh ${refresh} .`));
      """;

  @Test
  void clientCredentialsAndARotatingRefreshTokenAreAccepted() {
    TestCa.Identity identity = lab.ca().issue("login.test");
    Matcher ready =
        lab.client("node", lab.file("server.mjs", SERVER))
            .env("PROVIDER", Tools.agents().resolve("oidc-provider/lib/index.js"))
            .env("SECRET", SECRET)
            .env("KEY", identity.keyPem())
            .env("CERT", identity.certificatePem())
            .start()
            .awaitOutput("port (\\d+) refresh (\\S+) \\.");
    Site server = lab.site("login.test", Integer.parseInt(ready.group(1)));
    Vault vault = lab.vault();
    vault.store("refresh", ready.group(2));
    Setup setup =
        lab.postern(
                """
                allow:
                  - {%1$s, paths: [/api/basic], credential: basic}
                  - {%1$s, paths: [/api/post], credential: post}
                  - {%1$s, paths: [/api/user], credential: user}
                credentials:
                  basic:
                    oauth2: &client
                      tokenUrl: %2$s
                      private: [127.0.0.0/8]
                      clientId: basic
                      clientSecret: {fromEnv: SECRET}
                      scopes: [read]
                  post: {oauth2: {<<: *client, clientId: post, clientAuth: post, scopes: [write]}}
                  user:
                    oauth2: {<<: *client, refreshToken: {vault: {path: secret/agents/refresh, field: token}}}
                """,
                server.rule(), server.url("/token"))
            .vault(vault)
            .env("SECRET", SECRET);
    Postern first = setup.start();
    Sandbox sandbox = first.sandbox();

    assertThat(sandbox.get(server, "/api/basic").body()).isEqualTo("basic may read");
    assertThat(sandbox.get(server, "/api/post").body()).isEqualTo("post may write");
    eventually()
        .until(
            () -> {
              assertThat(sandbox.get(server, "/api/user").body()).isEqualTo("ada may read");
              return vault.read("secret/data/agents/refresh").at("/data/metadata/version").asInt()
                  > 4;
            });
    first.stop();
    assertThat(setup.start().sandbox().get(server, "/api/user").body()).isEqualTo("ada may read");
  }
}
