package dev.postern.tools.exec;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.core.refusal.Misconfigured;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CommandEnvironmentTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "AWS_SECRET_ACCESS_KEY=a",
        "AWS_ACCESS_KEY_ID=a",
        "PGPASSWORD=a",
        "MYSQL_PWD=a",
        "DB_PASS=a",
        "npm_config__authToken=a",
        "OPENAI_APIKEY=a",
        "GH_PAT=a",
        "BW_SESSION=a",
        "SENTRY_DSN=a",
        "A=redis://:word@cache.test",
        "A=https://user:word@index.test/simple",
        "A=Server=db.test;Password=word",
        "A={\"client_secret\":\"word\"}",
        "A=Authorization: Bearer abcdefghijklmnop",
        "A=-----BEGIN OPENSSH PRIVATE KEY-----",
        "A=--flag AKIAABCDEFGHIJKLMNOP",
        "A=eyJhbGciOiJub25lIn0.eyJzdWIiOiJhIn0.c2ln",
        "A=q8Zt3LmV0xY7bN2cR5sK9dF4gH6jP1wE"
      })
  void withholds(String variable) throws Misconfigured {
    assertThat(passed(variable)).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "PWD=/home/me/Projects2026/SomeLongFolderName",
        "PATH=/usr/bin:/home/me/.nvm/versions/node/v22.1.0/bin",
        "GIT_AUTHOR_NAME=Me",
        "XAUTHORITY=/home/me/.Xauthority",
        "XDG_SESSION_TYPE=wayland",
        "MAX_THINKING_TOKENS=1000",
        "TOKENIZERS_PARALLELISM=false",
        "KEYMAP=uk",
        "GITHUB_SHA=0123456789abcdef0123456789abcdef01234567",
        "REMOTE=ssh://git@code.test:22/a",
        "GIT_CONFIG_KEY_0=safe.directory",
        "API_KEY="
      })
  void keeps(String variable) throws Misconfigured {
    assertThat(passed(variable)).hasSize(1);
  }

  @Test
  void gitIsLeftNoCountOfSettingsThatAreGone() throws Misconfigured {
    assertThat(passed("GIT_CONFIG_COUNT=1", "GIT_CONFIG_VALUE_0=https://a:b@code.test")).isEmpty();
  }

  private static Map<String, String> passed(String... variables) throws Misconfigured {
    Map<String, String> all = new HashMap<>();
    for (String variable : variables) {
      String[] parts = variable.split("=", 2);
      all.put(parts[0], parts[1]);
    }
    CommandEnvironment environment = new CommandEnvironment(all, Set.of(), Set.of());
    environment.withholdLikelySecrets();
    environment.applyTo(all);
    return all;
  }
}
