package dev.postern.core.net;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.core.refusal.Refused;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class PathTest {
  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "a",
        "/a#b",
        "/a?b#c",
        "/a b",
        "/a\tb",
        "/%00",
        "/%2500",
        "/%0d%0a",
        "/%u002e",
        "/key.pem%-0.txt",
        "/a%+a",
        "/%2525252e"
      })
  void refuses(String target) {
    assertThatThrownBy(() -> RequestPath.parse(target)).isInstanceOf(Refused.class);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "*",
        "/",
        "/@scope%2fpkg",
        "/.well-known/a..b",
        "/compare/a...b",
        "/100%25",
        "/50%-off",
        "/%2",
        "/a/../b",
        "/caf%E9",
        "/a;v=1"
      })
  void keeps(String target) throws Refused {
    assertThat(RequestPath.parse(target).raw()).isEqualTo(target);
  }

  @ParameterizedTest
  @CsvSource({
    "/docs/**, /docs, true, true",
    "/docs/**, /docs/a%2fb, true, true",
    "/docs/**, /docsx, false, false",
    "/**, *, true, true",
    "/, /, true, true",
    "/docs, /Docs, false, true",
    "/docs, /docs/, false, true",
    "/docs, //docs, false, true",
    "/docs, /%64ocs, false, true",
    "/docs, /%2564ocs, false, true",
    "/docs, /docs;v=1, false, true",
    "/docs, /docs%3bv, false, true",
    "/docs, /docs.%20, false, true",
    "/docs, /docs%3fx, false, true",
    "/docs, /doc%c5%bf, false, true",
    "/docs/, /docs, false, true",
    "/a/b, /a\\b, false, true",
    "/a/b, /a%2Fb, false, true",
    "/a/b, /a;x%2fy/b, false, true",
    "/a/b, /a/;x/b, false, true",
    "/a/*/keys, /a/x%2fy/%6beys, false, true",
    "/a/*/b, /a//b, false, true",
    "/a/*/b, /a/;x/b, false, true",
    "/files/*, /files/a%20b, true, true",
    "/files/*, /files/a%2fb, false, true",
    "/files/*, /files/a/b, false, false",
    "/files/*.txt, /files/key.pem;.txt, false, true",
    "/files/*.txt, /files/key.pem%23.txt, false, true",
    "/@acme%2f*, /@acme%2Fapp, true, true",
    "/@acme%2f*, /@acme/app, false, true",
    "/café/*, /caf%c3%a9/x, true, true",
    "/a%2A, /ab, false, false",
    "/**/x/*/z, /x/x/y/z, true, true",
    "/50%25-off, /50%-off, true, true",
    "/shop/*, /shop/50%-off, true, true",
    "/admin, /adm%in, false, true",
    "/admin, /%%36%31dmin, false, true",
    "/**, /../x, true, true",
    "/b/**, /b/./x, true, true",
    "/b/**, /b/a/../c/../d, true, true",
    "/b/**, /b/my%20dir/../x, true, true",
    "/b/**, /b/a%2F..%2Fx, true, true",
    "/b/**, /b/a/../../x, false, true",
    "/b/**, /b//../x, false, true",
    "/b/**, /b/;a/../x, false, true",
    "/b/**, /b/.%./x, false, true",
    "/b/**, /./b/x, false, true",
    "/b/*/**, /b/a/../x, false, true",
    "/b/secret/**, /b/a/../x, false, false",
    "/b/secret/**, /b/a/../secret/x, false, true",
    "/b/secret, /b/a%3f/../secret%3fx, false, true",
    "/b, /b/a/../x, false, false",
    "/b, /b/a/.., false, true",
    "/x, /b/a/../x, false, false"
  })
  void allowIsNarrowAndDenyIsWide(String pattern, String path, boolean allow, boolean deny)
      throws Refused {
    assertThat(PathPattern.parse(pattern).matchesEveryReading(RequestPath.parse(path)))
        .as("allow")
        .isEqualTo(allow);
    assertThat(PathPattern.parse(pattern).matchesAnyReading(RequestPath.parse(path)))
        .as("deny")
        .isEqualTo(deny);
  }

  @Test
  void longPathIsRefusedOnlyIfItHasManyReadings() throws Refused {
    assertThat(RequestPath.parse("/a%20".repeat(20_000)).extraWork()).isEqualTo(200_000);
    assertThat(RequestPath.parse("/a".repeat(20_000)).extraWork()).isZero();
    assertThat(RequestPath.parse("/a".repeat(1000) + ";v=1").extraWork()).isEqualTo(20 * 2004);
    assertThatThrownBy(() -> RequestPath.parse("/a".repeat(2000) + ";v=1"))
        .isInstanceOfSatisfying(Refused.class, why -> assertThat(why.status()).isEqualTo(414));
  }

  @ParameterizedTest
  @CsvSource({"%CC%81", "%25CC%2596", "%EF%BE%9E", "%F0%9D%85%A5"})
  void marksMayNotPileUp(String mark) throws Refused {
    RequestPath.parse(("/a" + mark.repeat(30)).repeat(2));
    assertThatThrownBy(() -> RequestPath.parse("/a" + mark.repeat(31)))
        .hasMessageContaining("combining marks");
  }

  /** The Deseret letter is two chars, and the prefixes put it across every border of a piece. */
  @Test
  void caseIsIgnoredAllThroughALongSegment() throws Refused {
    for (int length = 0; length < 70; length++) {
      PathPattern upper = PathPattern.parse("/*%F0%90%90%80SS");
      RequestPath lower = RequestPath.parse("/" + "a".repeat(length) + "%F0%90%90%A8%C3%9F");
      assertThat(upper.matchesAnyReading(lower)).as("after %d", length).isTrue();
    }
  }

  /** A matcher that tried every split of these would not finish. */
  @Test
  void manyWildcardsOnALongPathFinish() throws Refused {
    assertThat(
            PathPattern.parse("/**/a".repeat(12) + "/b")
                .matchesAnyReading(RequestPath.parse("/a".repeat(8000) + "%255c")))
        .isFalse();
    assertThat(
            PathPattern.parse("/" + "*a".repeat(12) + "b")
                .matchesEveryReading(RequestPath.parse("/" + "a".repeat(16_000))))
        .isFalse();
  }
}
