package dev.postern.mint;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.policy.Issuer;
import dev.postern.engine.secret.Secret;
import dev.postern.engine.secret.SecretUnavailable;
import dev.postern.engine.upstream.OwnCalls;
import java.util.List;
import java.util.Map;

/** Asks GitHub for an installation's token, narrowed to the policy's repositories and rights. */
final class GitHubTokens {
  private final OwnCalls calls;

  GitHubTokens(OwnCalls calls) {
    this.calls = calls;
  }

  Token mint(Issuer.GitHubApp app, Secret privateKey) throws SecretUnavailable {
    Secret jwt = Assertions.sign(privateKey, null, Map.of("iss", app.appId()));
    ObjectNode narrowing = JsonNodeFactory.instance.objectNode();
    app.repositories().forEach(name -> narrowing.withArrayProperty("repositories").add(name));
    app.permissions()
        .forEach((name, level) -> narrowing.withObjectProperty("permissions").put(name, level));
    OwnCalls.Call call =
        new OwnCalls.Call(
            app.apiUrl().below("/app/installations/" + app.installationId() + "/access_tokens"),
            Map.of(
                "Authorization", "Bearer " + IssuerAnswer.text(jwt),
                "Accept", "application/vnd.github+json",
                "Content-Type", "application/json"),
            narrowing.toString(),
            app.privateRanges());
    IssuerAnswer answer = new IssuerAnswer(calls.send(call), List.of(jwt));
    return new Token(answer.token("token"), answer.timeUntil("expires_at"), List.of(jwt));
  }
}
