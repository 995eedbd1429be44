package dev.postern.soak;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.kit.Lab;
import dev.postern.kit.Postern;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;

/** Finds what blocks the proxy's event loops, in a flight recording with no threshold. */
final class LoopWatch {
  private static final String LOOP = "event-loop-";
  private static final List<String> EVENTS =
      List.of(
          "ThreadSleep",
          "ThreadPark",
          "JavaMonitorWait",
          "FileRead",
          "FileWrite",
          "FileForce",
          "SocketRead",
          "SocketWrite");

  /**
   * The JVM's loading of classes and random bytes, and a lock that another thread has just then.
   */
  private static final List<String> EXCUSED =
      List.of(
          "java.lang.ClassLoader.loadClass",
          "sun.security.provider.NativePRNG",
          "java.util.concurrent.locks.ReentrantLock.lock",
          "java.util.concurrent.locks.StampedLock.");

  private final Postern postern;
  private final Path recording;

  LoopWatch(Lab lab, Postern postern) {
    this.postern = postern;
    recording = lab.folder().resolve("loops.jfr");
    String settings =
        EVENTS.stream()
            .map(
                """
        <event name="jdk.%s"><setting name="enabled">true</setting>
        <setting name="stackTrace">true</setting><setting name="threshold">0 ms</setting></event>
        """
                    ::formatted)
            .collect(Collectors.joining("", "<configuration version=\"2.0\">", "</configuration>"));
    postern.jcmd("JFR.start", "name=loops", "settings=" + lab.file("loops.jfc", settings));
  }

  /** Ends the recording, and counts each blocking call by its stack. */
  Map<String, Integer> blocks() throws IOException {
    assertThat(postern.jcmd("Thread.print")).as("the loops' names").contains('"' + LOOP);
    postern.jcmd("JFR.stop", "name=loops", "filename=" + recording);
    Map<String, Integer> blocks = new TreeMap<>();
    try (RecordingFile file = new RecordingFile(recording)) {
      assertThat(file.hasMoreEvents()).as("other threads' waits were recorded").isTrue();
      while (file.hasMoreEvents()) {
        RecordedEvent event = file.readEvent();
        if (event.getThread() != null
            && String.valueOf(event.getThread().getJavaName()).startsWith(LOOP)) {
          List<String> stack = stack(event);
          if (!excused(stack) && !initialisesAClass(event, stack)) {
            blocks.merge(
                event.getEventType().getName() + " " + stack.stream().limit(12).toList(),
                1,
                Integer::sum);
          }
        }
      }
    }
    return blocks;
  }

  private static boolean excused(List<String> stack) {
    // Netty's own sockets never block, though without epoll their reads and writes are recorded.
    boolean nettySocket =
        stack.stream().limit(1).anyMatch(frame -> frame.startsWith("sun.nio.ch.SocketChannelImpl."))
            && stack.stream().limit(4).anyMatch(frame -> frame.startsWith("io.netty."));
    return nettySocket
        || stack.stream().anyMatch(frame -> EXCUSED.stream().anyMatch(frame::startsWith));
  }

  /** Once for each class, a loop runs its initialiser or waits for the thread that does. */
  private static boolean initialisesAClass(RecordedEvent event, List<String> stack) {
    return stack.stream().anyMatch(frame -> frame.endsWith(".<clinit>"))
        || (event.getEventType().getName().equals("jdk.JavaMonitorWait")
            && !stack.contains("java.lang.Object.wait"));
  }

  private static List<String> stack(RecordedEvent event) {
    return event.getStackTrace() == null
        ? List.of()
        : event.getStackTrace().getFrames().stream()
            .map(frame -> frame.getMethod().getType().getName() + "." + frame.getMethod().getName())
            .toList();
  }
}
