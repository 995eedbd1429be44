package dev.postern.blackbox;

import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Sandbox;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** GitHub's page links name a repository by its number, and a rule names it by owner and name. */
class PaginationTest {
  private static final String TOKEN = "forge-token-0123456789";

  @RegisterExtension static final Lab lab = new Lab();
  static final Origin forge = lab.origin("forge.test", HTTP_2);
  static final Origin open = lab.origin("open.test", HTTP_1);
  static final Postern postern =
      lab.postern(
              """
              allow:
                - {%s, methods: [GET, POST], paths: [/api/v3/repos/acme/app/**], credential: key}
                - {%s}
              deny: [{host: forge.test, paths: [/api/v3/repos/*/*/keys/**]}]
              credentials: {key: {fromEnv: KEY, inject: bearer}}
              """,
              forge.rule(), open.rule())
          .env("KEY", TOKEN)
          .start();
  static final Sandbox sandbox = postern.sandbox();

  @Test
  @Tag("all-clients")
  void ghReadsEveryPageOfTheOneRepository() {
    servePages("pulls");

    String pages =
        lab.command("gh", "api", "--paginate", "--jq", ".[]")
            .with(forge.url("/api/v3/repos/acme/app/pulls"))
            .env("GH_TOKEN", "postern-placeholder")
            .env("GH_NO_UPDATE_NOTIFIER", 1)
            .env("DO_NOT_TRACK", 1)
            .env("HTTPS_PROXY", "http://127.0.0.1:" + postern.port())
            .env("SSL_CERT_FILE", sandbox.caFile())
            .output();

    assertThat(pages.lines()).containsExactly("1", "2", "3");
    assertThat(forge.lastRequest().header("Authorization")).isEqualTo("Bearer " + TOKEN);
  }

  @Test
  void theNextPageIsAllowedAndNothingIsOpenedByNumber() {
    servePages("issues");

    assertThat(sandbox.get(forge, "/api/v3/repos/acme/app/issues").header("Link"))
        .isEqualTo(links("/api/v3/repos/acme/app/issues", 2));
    assertThat(sandbox.get(forge, "/api/v3/repos/acme/app/issues?page=2").body()).isEqualTo("[2]");
    for (String path : new String[] {"42/issues?page=2", "42/keys", "43/issues"}) {
      assertThat(sandbox.get(forge, "/api/v3/repositories/" + path).outcome())
          .isEqualTo("403 path_not_allowed");
    }
  }

  @ParameterizedTest
  @CsvSource({
    "/repos/acme/app/tags, /repositories/42/tags, next, true",
    "/orgs/acme/repos, /organizations/7/repos, prev, true",
    "/orgs/acme/teams/ops/members, /organizations/7/team/8/members, last, true",
    "/users/octo/repos, /user/9/repos, first, true",
    "/user/starred, /user/9/starred, next, true",
    "/repos/acme/app/forks, /repositories/42/keys, next, false",
    "/repos/acme/app/labels, /repositories/43/labels, related, false",
    "/repos/acme/app/events, .other.test/repositories/42/events, next, false",
    "/shelves/a/books, /repositories/42/books, next, false"
  })
  void onlyAPageOfTheSameListIsRewritten(String path, String link, String rel, boolean rewritten) {
    String form = "<https://" + open.authority() + "%s?after=a%%3D&n=$1>; rel=\"" + rel + "\"";
    open.on(
        path, (request, exchange) -> exchange.respond(200, "Link: " + form.formatted(link)).end());

    assertThat(sandbox.get(open, path + "?n=5").header("Link"))
        .isEqualTo(form.formatted(rewritten ? path : link));
  }

  private static void servePages(String list) {
    forge.on(
        "/api/v3/repos/acme/app/" + list,
        (request, exchange) -> {
          String asked = request.target().replaceFirst(".*?(?:[?&]page=(\\d).*)?$", "$1");
          int page = asked.isEmpty() ? 1 : Integer.parseInt(asked);
          String more = "Link: " + links("/api/v3/repositories/42/" + list, page + 1);
          exchange
              .respond(200, "Content-Type: application/json", page < 3 ? more : "X-Last: yes")
              .write("[" + page + "]")
              .end();
        });
  }

  private static String links(String path, int next) {
    return "<%s?page=%d>; rel=\"next\", <%1$s?page=3>; rel=\"last\""
        .formatted(forge.url(path), next);
  }
}
