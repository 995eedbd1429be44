package dev.postern.kit;

import static dev.postern.kit.Steps.unchecked;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.file.Path;
import java.security.MessageDigest;
import java.util.HexFormat;

/**
 * A shell that has evaluated {@code postern env}, in a network namespace with only loopback and the
 * proxy's port. A tool that ignores the proxy reaches nothing.
 */
public final class IsolatedShell {
  private final Network network;
  private final Path exports;

  /**
   * Call it from a test or {@code @BeforeAll}, where the lack of root can skip.
   *
   * @param login what goes before the host in the proxy's URL
   */
  public IsolatedShell(Lab lab, Setup setup, Postern postern, String login) {
    network = new Network(lab);
    network.serve(lab.site("proxy.test", postern.port()), "127.0.0.1", 3128);
    String proxy = "http://" + login + "127.0.0.1:3128";
    exports = lab.file("exports", setup.command("env", "--proxy", proxy).output());
  }

  /** A value for {@code clients} that admits only this password. */
  public static String onlyPassword(String password) {
    byte[] hash =
        unchecked(() -> MessageDigest.getInstance("SHA-256")).digest(password.getBytes(UTF_8));
    return "[{name: shell, policy: test, tokenSha256: '%s'}]"
        .formatted(HexFormat.of().formatHex(hash));
  }

  public Network network() {
    return network;
  }

  /** Runs the script in an empty home, and stops at its first failure. */
  public Command script(String script, Object... arguments) {
    return network.command("sh", "-ec", ". \"$0\"\n" + script, exports).with(arguments);
  }

  /** The same, with the pinned clients first on PATH. */
  public Command clientScript(String script, Object... arguments) {
    return script(script, arguments).env("PATH", Tools.clients() + ":" + System.getenv("PATH"));
  }
}
