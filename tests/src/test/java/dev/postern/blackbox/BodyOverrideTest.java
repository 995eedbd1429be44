package dev.postern.blackbox;

import static dev.postern.kit.Bytes.json;
import static dev.postern.kit.Protocol.HTTP_1;
import static dev.postern.kit.Protocol.HTTP_2;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.kit.Bytes;
import dev.postern.kit.Exchange;
import dev.postern.kit.Lab;
import dev.postern.kit.Origin;
import dev.postern.kit.Postern;
import dev.postern.kit.Sandbox;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** {@code _method} in a POST's body counts as a second method. */
class BodyOverrideTest {
  @RegisterExtension static final Lab lab = new Lab();
  static final Origin api = lab.origin("api.test", HTTP_1);
  static final Origin open = lab.origin("open.test", HTTP_1);
  static final Origin guarded = lab.origin("guarded.test", HTTP_1);
  static final Postern postern =
      lab.postern(
              """
              allow: [{%s, methods: [GET, POST, PATCH]}, {%s}, {%s}]
              deny: [{host: guarded.test, methods: DELETE, paths: [/repos/**]}]
              """,
              api.rule(), open.rule(), guarded.rule())
          .start();
  static final Sandbox sandbox = postern.sandbox();
  static final String FORM = "Content-Type: application/x-www-form-urlencoded";

  static Stream<Arguments> bodies() {
    String part = "--b\r\nContent-Disposition: form-data; name=\"%s\"\r\n\r\nMETHOD\r\n--b--\r\n";
    String multipart = "Content-Type: multipart/form-data; boundary=b";
    return Stream.of(
        Arguments.of(FORM, "a=1&_method=METHOD"),
        Arguments.of(FORM, "%5Fmetho%64=METHOD&a=1"),
        Arguments.of(FORM, "a=1;+.method=METHOD"),
        Arguments.of("Content-Type: multipart/form-data", "_method=METHOD"),
        Arguments.of(multipart, part.formatted("_method")),
        Arguments.of(
            "Content-Type: application/json", json("{'a':{'b':'}'},'_\\u006dethod' : 'METHOD'}")),
        Arguments.of("Content-Type: application/vnd.api+json", json("{'_method':'METHOD'}")));
  }

  @ParameterizedTest
  @MethodSource("bodies")
  void itMustPassWhereverTheMethodMatters(String type, String body) {
    String deletes = body.replace("METHOD", "delete");

    assertThat(sandbox.post(api, "/refused", deletes, type).outcome())
        .isEqualTo("403 method_not_allowed");
    assertThat(sandbox.post(guarded, "/repos/a", deletes, type).outcome())
        .isEqualTo("403 denied_by_rule");
    assertThat(sandbox.post(api, "/ok", body.replace("METHOD", "PATCH"), type).outcome())
        .isEqualTo("200");
    assertThat(sandbox.post(guarded, "/other", deletes, type).outcome()).isEqualTo("200");
    assertThat(api.targets()).doesNotContain("/refused");
    assertThat(guarded.targets()).doesNotContain("/repos/a");
  }

  @Test
  void textThatOnlyMentionsItPasses() {
    String file = "// Content-Disposition: attachment; name*=x\nvar name = _method;\n";
    String upload =
        "--b1\r\nContent-Disposition: form-data; name=f\r\n\r\n" + file + "\r\n--b1--\r\n";
    assertThat(
            sandbox
                .post(api, "/ok", upload, "Content-Type: multipart/form-data; boundary=b1")
                .outcome())
        .isEqualTo("200");
    assertThat(
            sandbox
                .post(
                    api,
                    "/refused",
                    upload.replace("name=f", "name=_method").replace(file, "DELETE"),
                    "Content-Type: multipart/form-data; boundary=x; boundary=b1")
                .outcome())
        .isEqualTo("403 method_not_allowed");
    assertThat(
            sandbox
                .post(api, "/ok", json("{'a':{'_method':'DELETE'},'b':'_method','c':'DELETE'}"))
                .outcome())
        .isEqualTo("200");
    assertThat(sandbox.post(api, "/ok", "payment_method=card&a=_method%3DDELETE", FORM).outcome())
        .isEqualTo("200");
    assertThat(sandbox.post(api, "/ok", "_method=DELETE", "Content-Type: text/plain").outcome())
        .isEqualTo("200");
  }

  @Test
  void aCodingOrACharsetHidesNothing() {
    String gzip = "Content-Encoding: gzip";

    assertThat(
            sandbox.post(api, "/refused", Bytes.gzip(json("{'_method':'DELETE'}")), gzip).outcome())
        .isEqualTo("403 method_not_allowed");
    assertThat(sandbox.post(api, "/refused", Bytes.gzip("{" + " ".repeat(50 << 20)), gzip).body())
        .contains("inflates");
    assertThat(
            sandbox
                .post(api, "/refused", "{}", "Content-Type: application/json; charset=utf-16")
                .body())
        .contains("charset");
    assertThat(sandbox.post(api, "/ok", Bytes.gzip(json("{'a':1}")), gzip).outcome())
        .isEqualTo("200");
    assertThat(sandbox.post(open, "/ok", "{}", "Content-Encoding: unknown").outcome())
        .isEqualTo("200");
    assertThat(api.targets()).doesNotContain("/refused");
  }

  @Test
  void aLargeBodyStreamsAndIsBrokenOffBeforeItsOverride() {
    String start = "a=" + "x".repeat(1 << 20);
    String end = "&_method=DELETE";
    CompletableFuture<Exchange> held = api.holds("/large");
    Exchange client =
        sandbox
            .tunnel(api, HTTP_1)
            .begin("POST", "/large", FORM, "Content-Length: " + (start + end).length())
            .write(start + "&");
    Exchange origin = held.join();
    origin.readThrough("&");

    client.write(end.substring(1));

    assertThat(client.reply().outcome()).isEqualTo("403 method_not_allowed");
    assertThatThrownBy(origin::rest).isInstanceOf(Exchange.CutShort.class);
  }

  @Test
  void whereTheMethodCannotMatterNothingIsHeld() {
    CompletableFuture<Exchange> held = open.holds("/duplex");

    sandbox.tunnel(open, HTTP_2).begin("POST", "/duplex", FORM).write("_method=DELETE&");

    assertThat(held.join().readThrough("&")).isEqualTo("_method=DELETE&");
  }
}
