package dev.postern.kit;

import static dev.postern.kit.Protocol.HTTP_2;
import static dev.postern.kit.TokenIssuer.json;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.IOException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;

/**
 * A stand-in for GitHub Enterprise Server with one App, 7, installed as 42 on acme/app and
 * acme/other. It follows GitHub's pages on App JWTs, installation tokens and git over HTTPS.
 */
public final class GitHubMock {
  private static final List<String> INSTALLED = List.of("app", "other");

  /** Each token, and the request that narrowed it. */
  public final Map<String, JsonNode> tokens = new ConcurrentHashMap<>();

  public final List<String> jwts = new CopyOnWriteArrayList<>();
  public final Origin origin;
  public final Path repositories;
  private final RsaKey key;
  private final GitServer git;

  public GitHubMock(Lab lab, String host, RsaKey key) {
    this.key = key;
    origin = lab.origin(host, HTTP_2);
    repositories = lab.folder();
    git = new GitServer(lab, repositories);
    for (String name : INSTALLED) {
      lab.command("git", "init", "-q", "--bare", repositories.resolve("acme/" + name + ".git"))
          .output();
    }
    origin.on("/api/v3/app/installations/42/access_tokens", this::mint);
    origin.on("/api/v3/repos/acme/", this::rest);
    origin.on("/api/graphql", this::graphQl);
    origin.on("/acme/", this::git);
  }

  /** The keys of a {@code githubApp} source, but for the private key and the narrowing. */
  public String app() {
    return "appId: 7, installationId: 42, private: [127.0.0.0/8], apiUrl: '%s'"
        .formatted(origin.url("/api/v3"));
  }

  private void mint(Head request, Exchange exchange) throws GeneralSecurityException {
    JsonNode narrowing = Audit.parse(exchange.text());
    String jwt = bearer(request);
    jwts.add(jwt);
    long latest = Instant.now().plusSeconds(600).getEpochSecond();
    if (!request.method().equals("POST") || request.header("User-Agent") == null) {
      json(exchange, 403, "{'message': 'Request forbidden by administrative rules.'}");
    } else if (key.verify(jwt)
        .filter(claims -> claims.path("iss").asText().equals("7"))
        .filter(claims -> claims.path("exp").asLong() <= latest)
        .isEmpty()) {
      json(exchange, 401, "{'message': 'A JSON web token could not be decoded'}");
    } else if (!INSTALLED.containsAll(names(narrowing))) {
      json(exchange, 422, "{'message': 'There is at least one repository that does not exist'}");
    } else {
      String token = "ghs_" + TokenIssuer.random();
      tokens.put(token, narrowing);
      Instant end = Instant.now().plusSeconds(3600).truncatedTo(ChronoUnit.SECONDS);
      json(exchange, 201, "{'token': '%s', 'expires_at': '%s'}".formatted(token, end));
    }
  }

  private void rest(Head request, Exchange exchange) {
    String name = request.target().split("/", -1)[5];
    if (reaches(bearer(request), name)) {
      json(exchange, 200, "{'full_name': 'acme/" + name + "'}");
    } else {
      json(exchange, 404, "{'message': 'Not Found'}");
    }
  }

  private void graphQl(Head request, Exchange exchange) {
    String name = Audit.parse(exchange.text()).at("/variables/name").asText();
    json(
        exchange,
        200,
        reaches(bearer(request), name)
            ? "{'data': {'repository': {'name': '" + name + "'}}}"
            : "{'errors': [{'type': 'NOT_FOUND', 'message': 'Could not resolve to a Repository'}]}");
  }

  private void git(Head request, Exchange exchange) throws IOException {
    String name = request.target().split("[/.]", -1)[2];
    boolean writes = request.target().contains("git-receive-pack");
    boolean allowed =
        tokens.keySet().stream()
            .filter(
                token ->
                    Sandbox.basic("x-access-token", token).equals(request.header("Authorization")))
            .filter(token -> reaches(token, name))
            .map(token -> tokens.get(token).at("/permissions/contents").asText())
            .anyMatch(level -> !writes || level.equals("write"));
    if (allowed) {
      git.run(request, exchange);
    } else {
      exchange.respond(403, "Content-Type: text/plain").write("Access not granted.").end();
    }
  }

  private boolean reaches(String token, String name) {
    JsonNode narrowing = tokens.get(token);
    return narrowing != null
        && (narrowing.has("repositories") ? names(narrowing) : INSTALLED).contains(name);
  }

  private static List<String> names(JsonNode narrowing) {
    return narrowing.path("repositories").valueStream().map(JsonNode::asText).toList();
  }

  private static String bearer(Head request) {
    return String.valueOf(request.header("Authorization")).replaceFirst("^Bearer ", "");
  }
}
