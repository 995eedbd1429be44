package dev.postern.core.policy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.core.net.HttpsUrl;
import dev.postern.core.net.PathPattern;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Refused;
import java.net.URI;
import java.util.List;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.Chars;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CredentialReaderTest {
  private static final String SEED = "1318";

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          vault: {path: a/b} | "field" is missing
          vault: {path: a/b, field: c}, inject: {headers: {A: "{a}"}} | remove "field"
          file: a, inject: {headers: {A: text}} | no header holds a field
          file: a, inject: {headers: {A: {a}}} | quote text that holds braces
          file: a, inject: {headers: {Host: "{a}"}} | cannot carry a credential
          file: a, inject: {headers: {X-A: "{a}", x_a: "{b}"}} | for an earlier header
          file: a, inject: {path: "bot{secret}"} | as in /bot{secret}
          file: a, inject: {path: "/bot?a={secret}"} | as in /bot{secret}
          file: a, inject: {path: /bot} | as in /bot{secret}
          file: a, inject: {sigv4: {services: [s3]}} | "regions" is missing
          file: a, inject: {sigv4: {services: [], regions: a}} | "services" is empty
          command: [gh, auth, token] | a policy cannot run a program
          command: gh auth token | a policy cannot run a program
          oauth2: {tokenUrl: "http://a.test/", clientId: a, clientSecret: {file: a}} | https://
          oauth2: {tokenUrl: "https://169.254.169.254/", clientId: a, clientSecret: {file: a}} | metadata
          oauth2: {tokenUrl: "https://a.test", clientId: a} | nothing to mint a token from
          oauth2: {tokenUrl: "https://a.test", clientId: a, clientSecret: hunter2} | never holds it
          oauth2: {serviceAccount: {file: a}} | "scopes" is missing
          oauth2: {serviceAccount: {file: a}, scopes: a b} | no space in a scope
          oauth2: {serviceAccount: {file: a}, scopes: a, clientId: b} | does not go with
          oauth2: {serviceAccount: {file: a}, scopes: a}, inject: {headers: {A: "{a}"}} | has no fields
          oauth2: {serviceAccount: {file: a}, scopes: a}, file: b | needs one source
          githubApp: {appId: 7, installationId: 42} | "privateKey" is missing
          githubApp: {appId: 7, installationId: 1/2, privateKey: {file: a}} | installation's number
          githubApp: {appId: 7, installationId: 4, privateKey: {file: a}, repositories: []} | is empty
          githubApp: {appId: 7, installationId: 4, privateKey: {file: a}, repositories: a/b} | no owner
          githubApp: {appId: 7, installationId: 4, privateKey: {file: a}, permissions: {}} | all of them
          registry: {user: a, password: {file: a}} | "repositories" is missing
          registry: {user: a, password: {file: a}, repositories: "a:1"} | no host or tag
          registry: {user: a, password: {file: a}, repositories: a, actions: push} | add pull
          registry: {user: a, password: {file: a}, repositories: a}, inject: bearer | remove "inject"
          """)
  void aWrongShapeIsOneProblemWithItsLine(String credential, String problem) {
    assertThatThrownBy(() -> Policies.policy("credentials:\n  c: {" + credential + "}"))
        .isInstanceOf(Misconfigured.class)
        .message()
        .hasLineCount(1)
        .contains("p.yaml:3: ", problem)
        .doesNotContain("hunter2");
  }

  @Property(seed = SEED)
  void aTemplateKeepsAllOfItsText(@ForAll @Chars({'{', '}', 'a', '1', ' ', '$'}) String text) {
    Template template = Template.parse(text);

    assertThat(template).hasToString(text);
    assertThat(template.literals()).noneMatch(literal -> literal.matches(".*\\{a\\w*}.*"));
  }

  @Property(seed = SEED)
  void aUrlIsRefusedOrNamesTheHostThatJavaSees(@ForAll("urlTails") String tail) {
    HttpsUrl url;
    try {
      url = HttpsUrl.parse("https://a.test" + tail);
    } catch (Refused refused) {
      assertThat(refused.status()).isEqualTo(400);
      return;
    }
    assertThat(url.target()).startsWith("/").doesNotContain(" ", "#", "\n");
    assertThat(URI.create("https://a.test" + tail).getHost())
        .isEqualTo(url.authority().host().name());
  }

  @Provide
  Arbitrary<String> urlTails() {
    return joined("/", "?", "#", "@", ":8443", "b.test", " ", "\n");
  }

  @Property(seed = SEED, tries = 5000)
  void aRegistryPathIsRefusedOrLiesInTheRepositoryOfItsScope(@ForAll("registryPaths") String tail)
      throws Refused {
    RegistryAccess access =
        new RegistryAccess(List.of(PathPattern.parse("/acme/**")), List.of("pull"));
    String path = "/v2/acme/" + tail + "/manifests/1";
    if (access.objection(Request.of("GET", "https://a.test" + path)) == null) {
      assertThat(URI.create(path).normalize().getPath()).startsWith("/v2/acme/");
      assertThat(access.scopes("GET", path))
          .containsExactly("repository:acme/" + tail + ":pull")
          .allMatch(scope -> scope.split("[: ,]", -1).length == 3);
    }
  }

  @Provide
  Arbitrary<String> registryPaths() {
    return joined("/", "a", "..", "%2F", ":", ",", "manifests", "blobs");
  }

  private static Arbitrary<String> joined(String... pieces) {
    return Arbitraries.of(pieces).list().ofMaxSize(6).map(list -> String.join("", list));
  }
}
