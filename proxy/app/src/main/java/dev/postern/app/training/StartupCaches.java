package dev.postern.app.training;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import com.google.common.io.Resources;
import dev.postern.app.cli.Main;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.tools.exec.LaunchScript;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.UUID;

/**
 * Makes a start-up cache for each way of running: an AOT cache on Java 25, and a CDS archive before
 * that. The JVM loads all of a cache when it starts, so one for everything would slow every command
 * and swell every sidecar.
 */
public final class StartupCaches {
  private static final boolean AOT = Runtime.version().feature() >= 25;

  /**
   * A method's profile is kept only once it has been optimised, which a few seconds of load would
   * not bring about. With profiles that have seen connections open and close, a warm proxy does not
   * throw its code away when they first do.
   */
  private static final String PROFILE_EARLY =
      "-XX:Tier4InvocationThreshold=400 -XX:Tier4MinInvocationThreshold=200 -XX:Tier4CompileThreshold=2000 -XX:Tier3InvokeNotifyFreqLog=7 -XX:Tier3DelayOn=10000 -XX:Tier4LoadFeedback=10000";

  private final Path work;
  private final List<String> jvm;

  private StartupCaches(Path work, List<String> options) {
    this.work = work;
    jvm = new ArrayList<>(List.of(Path.of(System.getProperty("java.home"), "bin/java").toString()));
    jvm.addAll(options);
    Collections.addAll(jvm, "-cp", LaunchScript.jar().toString());
  }

  /**
   * Takes the folder to fill, and the launcher's layout and JVM options. Only a runtime, which the
   * image holds, gets a cache for sidecars.
   */
  public static void main(String[] args) throws Exception {
    Main.configure();
    Path folder = Path.of(args[0]);
    Path work = Files.createTempDirectory("postern-training");
    Runtime.getRuntime().addShutdownHook(new Thread(() -> cleanUp(work)));
    try {
      NativeLibraries.unpack(folder.resolve("native"), System.getProperty("os.arch"));
      StartupCaches caches = new StartupCaches(work, List.of(args).subList(2, args.length));
      for (String name : caches.train(args[1].equals("runtime"))) {
        caches.create(name, folder);
      }
    } catch (IOException | Misconfigured e) {
      System.err.println("postern: starts will be slower, since making the caches failed: " + e);
      System.exit(1);
    }
    System.exit(0);
  }

  private static void cleanUp(Path work) {
    ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly);
    try {
      MoreFiles.deleteRecursively(work, RecursiveDeleteOption.ALLOW_INSECURE);
    } catch (IOException e) {
      System.err.println("postern: cannot remove " + work);
    }
  }

  /** Returns the names of what was recorded. */
  private List<String> train(boolean sidecar) throws Exception {
    try (TrainingOrigin origin = new TrainingOrigin(work.resolve("origin"))) {
      Files.createDirectory(work.resolve("project"));
      Files.writeString(work.resolve("token"), UUID.randomUUID().toString());
      for (String name : List.of("policy.yaml", "postern.yaml")) {
        Files.writeString(work.resolve(name), resource(name).replace("@PORT@", "" + origin.port()));
      }
      try (RecordedJvm proxy = serve("postern", PROFILE_EARLY, origin)) {
        // The machine that builds an image need not be able to isolate.
        proxy.run("? exec --policy ../policy.yaml --state-dir ../exec -- true");
      }
      try (RecordedJvm tools = record("tools", "-XX:TieredStopAtLevel=2")) {
        tools.run(resource("commands.txt"));
      }
      if (!sidecar) {
        return List.of("postern", "tools");
      }
      serve("sidecar", "-XX:TieredStopAtLevel=1", origin).close();
      return List.of("postern", "tools", "sidecar");
    }
  }

  private RecordedJvm serve(String name, String compiler, TrainingOrigin origin) throws Exception {
    RecordedJvm proxy = record(name, compiler);
    proxy.run("run --config ../postern.yaml");
    // A CDS archive learns only which classes are used.
    new TrainingLoad(proxy.awaitPort(), work.resolve("state/ca.crt"), origin.port())
        .send(AOT ? 120 : 1);
    return proxy;
  }

  private RecordedJvm record(String name, String compiler) throws IOException {
    List<String> command = new ArrayList<>(jvm);
    Collections.addAll(command, (compiler + " -Xlog:all=error:stderr").split(" "));
    command.addAll(
        AOT
            ? List.of("-XX:AOTMode=record", "-XX:AOTConfiguration=" + recording(name))
            : List.of("-XX:DumpLoadedClassList=" + recording(name)));
    return new RecordedJvm(command, work.resolve("project"), work.resolve(name + ".log"));
  }

  private void create(String name, Path folder) throws IOException, InterruptedException {
    Path cache = folder.resolve(name + (AOT ? ".aot" : ".jsa"));
    Path draft = Path.of(cache + ".new");
    List<String> command = new ArrayList<>(jvm);
    command.addAll(
        AOT
            ? List.of(
                "-XX:AOTMode=create",
                "-XX:AOTConfiguration=" + recording(name),
                "-XX:AOTCache=" + draft)
            : List.of(
                "-Xshare:dump",
                "-XX:SharedClassListFile=" + recording(name),
                "-XX:SharedArchiveFile=" + draft));
    Process dump = new ProcessBuilder(command).redirectErrorStream(true).start();
    String output = new String(dump.getInputStream().readAllBytes(), UTF_8);
    if (dump.waitFor() != 0) {
      Files.deleteIfExists(draft);
      throw new IOException(output.strip());
    }
    Files.setPosixFilePermissions(draft, PosixFilePermissions.fromString("rw-r--r--"));
    // Renamed into place: a proxy that has mapped the old file keeps it.
    Files.move(draft, cache, StandardCopyOption.ATOMIC_MOVE);
  }

  private Path recording(String name) {
    return work.resolve(name + ".recording");
  }

  private static String resource(String name) throws IOException {
    return Resources.toString(Resources.getResource(StartupCaches.class, name), UTF_8);
  }
}
