package dev.postern.kit;

import static dev.postern.kit.Steps.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.json.JsonMapper;
import java.io.OutputStream;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Headless Chromium on one page, driven over its DevTools pipe. It can reach nothing but that page.
 */
public final class Browser implements AutoCloseable {
  private static final JsonMapper JSON = new JsonMapper();

  private final Running chromium;
  private final Map<String, Object> envelope = new HashMap<>();
  private int calls;

  public Browser(Lab lab, Path page) {
    this(lab, page.toUri());
  }

  /** A page on a loopback port is bridged into the browser's own network. */
  public Browser(Lab lab, URI page) {
    chromium =
        isolated(lab, page.getPort())
            // The pipe is descriptors 3 and 4, which Java cannot hand to a child.
            .with("sh", "-c", "exec \"$@\" 3<&0 4>&1 1>&2", "sh", Tools.require("chromium"))
            .with("--headless", "--no-sandbox", "--disable-gpu", "--remote-debugging-pipe")
            .with(
                "--disable-background-networking",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
            .with("--disable-dev-shm-usage", "--user-data-dir=" + lab.folder())
            .start();
    JsonNode tab = call("Target.createTarget", Map.of("url", "about:blank")).get("targetId");
    envelope.put(
        "sessionId",
        call("Target.attachToTarget", Map.of("targetId", tab, "flatten", true)).get("sessionId"));
    show(1280, "light");
    call("Page.navigate", Map.of("url", page.toString()));
    await("document.querySelector('main:not([aria-busy])') !== null");
  }

  /** {@code scheme} is {@code light} or {@code dark}. */
  public void show(int width, String scheme) {
    call(
        "Emulation.setDeviceMetricsOverride",
        Map.of("width", width, "height", 900, "deviceScaleFactor", 1, "mobile", false));
    call(
        "Emulation.setEmulatedMedia",
        Map.of("features", List.of(Map.of("name", "prefers-color-scheme", "value", scheme))));
  }

  public void showAsPrinted() {
    call("Emulation.setEmulatedMedia", Map.of("media", "print"));
  }

  public void await(String condition) {
    Steps.eventually().alias(condition).until(() -> eval(condition).equals("true"));
  }

  /** What a reader sees of the element. */
  public String text(String selector) {
    return eval("document.querySelector('" + selector + "').innerText");
  }

  public void awaitText(String selector, String text) {
    Steps.eventually().untilAsserted(() -> assertThat(text(selector)).contains(text));
  }

  /** The text of each element with some that lies outside the window, or has no room. */
  public String clipped() {
    return eval(
        """
        [...document.querySelectorAll('main *, dialog *')].filter(it => {
          const box = it.getBoundingClientRect();
          return it.checkVisibility() && it.textContent.trim() && (box.right > innerWidth || box.width < 5);
        }).map(it => it.textContent).join()""");
  }

  /**
   * Presses Tab until the focus is on an element inside {@code selector} that begins with this
   * text.
   */
  public void tabTo(String selector, String text) {
    String arrived =
        "document.activeElement.closest('%s') !== null && document.activeElement.textContent.startsWith('%s')"
            .formatted(selector, text);
    for (int presses = 0; !eval(arrived).equals("true"); presses++) {
      assertThat(presses).as("presses of Tab to reach %s in %s", text, selector).isLessThan(400);
      press("Tab");
    }
  }

  public void press(String key) {
    int code = Map.of("Tab", 9, "Enter", 13, "Escape", 27).get(key);
    call(
        "Input.dispatchKeyEvent",
        Map.of(
            "type",
            "keyDown",
            "key",
            key,
            "windowsVirtualKeyCode",
            code,
            "text",
            code == 13 ? "\r" : ""));
  }

  /** Keeps a picture of the window in {@code tests/target/screenshots}. */
  public void screenshot(String name) {
    byte[] png =
        Base64.getDecoder().decode(call("Page.captureScreenshot", Map.of()).get("data").asText());
    Path folder = Lab.checkout().resolve("tests/target/screenshots");
    unchecked(() -> Files.write(Files.createDirectories(folder).resolve(name + ".png"), png));
  }

  public String eval(String expression) {
    JsonNode answer = call("Runtime.evaluate", Map.of("expression", expression));
    assertThat(answer.has("exceptionDetails")).as("%s", answer).isFalse();
    return answer.at("/result/value").asText();
  }

  public void type(String keys) {
    for (String key : keys.split("", keys.length())) {
      call("Input.dispatchKeyEvent", Map.of("type", "keyDown", "key", key, "text", key));
    }
  }

  private static Command isolated(Lab lab, int port) {
    if (port < 0) {
      return lab.command("bwrap", "--unshare-net", "--die-with-parent", "--dev-bind", "/", "/");
    }
    Network network = new Network(lab);
    network.bridge("TCP4-LISTEN:" + port + ",bind=127.0.0.1,backlog=32", "TCP4:127.0.0.1:" + port);
    return network.command();
  }

  private JsonNode call(String method, Map<String, Object> parameters) {
    send(method, parameters);
    String reply = chromium.awaitOutput("(\\{\"id\":" + calls + ",[^\\x00]*)\\x00").group(1);
    JsonNode json = unchecked(() -> JSON.readTree(reply));
    assertThat(json.has("result")).as(reply).isTrue();
    return json.get("result");
  }

  private void send(String method, Map<String, Object> parameters) {
    envelope.putAll(Map.of("id", ++calls, "method", method, "params", parameters));
    OutputStream pipe = chromium.process().getOutputStream();
    unchecked(
        () -> {
          pipe.write((JSON.writeValueAsString(envelope) + "\0").getBytes(UTF_8));
          pipe.flush();
        });
  }

  @Override
  public void close() {
    envelope.remove("sessionId");
    send("Browser.close", Map.of());
    chromium.exitStatus();
  }
}
