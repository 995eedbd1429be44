package dev.postern.kit;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Assumptions;

/** A file system of a given size, mounted in a namespace of the test's own. */
public final class SmallDisk {
  private final Lab lab;
  private final Path mountPoint;
  private final String holder;

  /** Call it from a test, where the lack of user namespaces can skip. */
  public SmallDisk(Lab lab, String size) {
    this.lab = lab;
    mountPoint = lab.folder();
    String script = "mount -t tmpfs -o size=$0 small \"$1\" && echo ready && exec sleep 900";
    Running running =
        lab.command("unshare", "--map-root-user", "--mount", "sh", "-c", script, size, mountPoint)
            .start();
    Steps.eventually().until(() -> !running.process().isAlive() || !running.stdout().isEmpty());
    boolean mounted = running.process().isAlive();
    if ("true".equals(System.getenv("CI"))) {
      assertThat(mounted).as("CI may skip nothing: %s", running.stderr()).isTrue();
    }
    Assumptions.assumeTrue(mounted, "a small disk needs user namespaces");
    holder = String.valueOf(running.process().pid());
  }

  /** Starts a proxy that has its state folder and its log on this disk. */
  public Postern start(Setup setup) {
    Command run =
        setup
            .config("stateDir", mountPoint.resolve("state"))
            .config("audit", "{file: '" + mountPoint.resolve("audit.jsonl") + "'}")
            .command("run");
    String nsenter = Tools.require("nsenter").toString();
    run.under(List.of(nsenter, "--user", "--mount", "--preserve-credentials", "--target", holder));
    Postern postern = lab.own(new Postern(lab, fromOutside(), run.start()));
    lab.own(postern::stop); // Before its close, whose jcmd is in another namespace.
    return postern;
  }

  public long freeBytes() {
    return fromOutside().toFile().getUsableSpace();
  }

  /** Takes all the room that is left, as another program might. */
  public void fill() {
    lab.command("dd", "if=/dev/zero", "bs=4096", "of=" + fromOutside().resolve("filler")).run();
    assertThat(freeBytes()).isZero();
  }

  private Path fromOutside() {
    return Path.of("/proc", holder, "root", mountPoint.toString());
  }
}
