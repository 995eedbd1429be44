package dev.postern.tools.exec;

import static dev.postern.engine.toolenv.Shell.quote;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.postern.engine.toolenv.Shell;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;

/** The shell scripts that exec the command. Strings here hold one byte in each char. */
public final class LaunchScript {
  private LaunchScript() {}

  public static Path jar() {
    return Path.of(System.getProperty("java.class.path")).toAbsolutePath();
  }

  static Path javaHome() {
    return Path.of(System.getProperty("java.home"));
  }

  /** The shell gives 127 for a command that is missing, and 126 for one that cannot run. */
  static byte[] direct(List<String> command) throws IOException {
    return ("exec " + words(command) + "\n").getBytes(ISO_8859_1);
  }

  /** Starts the bridge, waits until it listens, and gives the command its signals back. */
  static byte[] bridged(List<String> command, SandboxPorts ports, boolean resetSignals)
      throws IOException {
    return """
        [ "$(
          trap '' INT QUIT TERM HUP USR1
          unset JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS _JAVA_OPTIONS
          %s -Xrs -Xmx128m -Xss256k -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-UsePerfData \\
            -XX:+DisableAttachMechanism -Xlog:disable -cp %s %s %s </dev/null &
        )" = ready ] || { echo 'postern: the bridge to the proxy did not start' >&2; exit 125; }
        exec %s /bin/sh -c 'exec "$@"' postern %s
        """
        .formatted(
            quote(bytes(javaHome().toRealPath().resolve("bin/java").toString())),
            quote(bytes(jar().toRealPath().toString())),
            Bridge.class.getName(),
            ports.bridgeArguments().stream().map(word -> quote(bytes(word))).collect(joining(" ")),
            resetSignals ? "/usr/bin/env --default-signal=INT,QUIT,TERM,HUP,USR1" : "",
            words(command))
        .getBytes(ISO_8859_1);
  }

  /** The JVM garbles arguments that its locale cannot encode, so they are read from /proc. */
  private static String words(List<String> command) throws IOException {
    List<String> words = command.stream().map(LaunchScript::bytes).toList();
    Path own = Path.of("/proc/self/cmdline");
    if (Files.exists(own)) {
      List<String> all = Arrays.asList(Files.readString(own, ISO_8859_1).split("\0", -1));
      int end = all.size() - 1;
      List<String> raw = all.subList(Math.max(0, end - words.size()), end);
      if (asciiOf(raw).equals(asciiOf(words))) {
        words = raw;
      }
    }
    return words.stream().map(Shell::quote).collect(joining(" "));
  }

  private static List<String> asciiOf(List<String> words) {
    return words.stream().map(word -> word.replaceAll("\\P{ASCII}", "")).toList();
  }

  private static String bytes(String text) {
    return new String(text.getBytes(UTF_8), ISO_8859_1);
  }
}
