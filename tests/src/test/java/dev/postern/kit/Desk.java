package dev.postern.kit;

import static dev.postern.kit.Steps.unchecked;
import static java.nio.file.attribute.PosixFilePermissions.fromString;

import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;

/** An ordinary user's home, with a project in it and Postern installed in the project. */
public final class Desk {
  public static final boolean ROOT = System.getProperty("user.name").equals("root");

  private final Lab lab;
  private final Path home;

  public Desk(Lab lab) {
    this.lab = lab;
    // Not under the checkout, which another user may be unable to enter.
    home = unchecked(() -> Files.createTempDirectory("desk"));
    lab.own(() -> new ProcessBuilder("rm", "-rf", home.toString()).start().waitFor());
    // As bin/install leaves it, but with no folder for the start-up caches, so that none are made.
    String launcher = unchecked(() -> Files.readString(Lab.checkout().resolve("bin/postern")));
    write("tool/bin/postern", launcher.replace("\nlayout=checkout\n", "\nlayout=prefix\n"));
    executable("tool/bin/postern");
    copy(
        Path.of(System.getProperty("postern.jar", "../proxy/target/postern.jar")),
        "tool/lib/postern/postern.jar");
  }

  /** A file of the project; {@code ..} is the home. */
  public Path path(String name) {
    return home.resolve("project").resolve(name).normalize();
  }

  public Desk write(String name, String content) {
    unchecked(() -> Files.writeString(withFolder(name), content));
    return this;
  }

  /** A config with these settings, for the lab's roots and resolver. */
  public Desk config(String name, String settings) {
    write("../root.crt", unchecked(() -> Files.readString(lab.ca().certificateFile())));
    return write(
        name,
        "version: 1\nupstream: {caFiles: ['%s'], dnsServers: ['127.0.0.1:%d']}\n%s"
            .formatted(path("../root.crt"), lab.dns().port(), settings));
  }

  public Desk program(String name, String script) {
    write(name, "#!/bin/sh\n" + script + "\n");
    executable(name);
    return this;
  }

  private void executable(String name) {
    unchecked(() -> Files.setPosixFilePermissions(path(name), fromString("rwxr-xr-x")));
  }

  public Desk link(String name, String target) {
    unchecked(() -> Files.createSymbolicLink(withFolder(name), Path.of(target)));
    return this;
  }

  /** A folder with a file {@code secret}, where neither a private home nor /tmp covers it. */
  public Path outsideTemporaryFolders() {
    // Only root can write to a place that another user is sure to reach.
    Path parent = ROOT ? Path.of("/var/cache") : Lab.checkout().resolve("tests/target");
    Path folder = unchecked(() -> Files.createTempDirectory(parent, "desk"));
    lab.own(() -> new ProcessBuilder("rm", "-rf", folder.toString()).start().waitFor());
    unchecked(() -> Files.writeString(folder.resolve("secret"), "hush"));
    lab.command("chmod", "-R", "a+rwX", folder).output();
    return folder;
  }

  public String read(String name) {
    return unchecked(() -> Files.readString(path(name)));
  }

  /** Listens there, as a daemon of the host would. */
  public void socket(String name) {
    ServerSocketChannel socket =
        lab.own(unchecked(() -> ServerSocketChannel.open(StandardProtocolFamily.UNIX)));
    unchecked(() -> socket.bind(UnixDomainSocketAddress.of(withFolder(name))));
  }

  /** A program run in the project, never as root. */
  public Command command(Object... words) {
    List<Object> line = new ArrayList<>();
    if (ROOT) {
      lab.command("chown", "-hR", "65534:65534", home).output();
      Collections.addAll(
          line, Tools.require("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups");
    }
    line.addAll(Arrays.asList(words));
    return commandAsCaller(line.toArray());
  }

  /** The same as whoever runs the tests, who may be root. */
  public Command commandAsCaller(Object... words) {
    // A build in the background ignores SIGINT, and its children would too.
    return lab.command("env", "--default-signal")
        .with(words)
        .in(path(""))
        .env("HOME", home)
        .env("XDG_STATE_HOME", home)
        .env("POSTERN_JAVA_OPTS", "-XX:TieredStopAtLevel=1");
  }

  private void copy(Path file, String name) {
    unchecked(() -> Files.copy(file, withFolder(name)));
  }

  private Path withFolder(String name) {
    unchecked(() -> Files.createDirectories(path(name).getParent()));
    return path(name);
  }
}
