package dev.postern.tools.exec;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.IOException;
import java.lang.ProcessBuilder.Redirect;
import java.lang.invoke.MethodHandleProxies;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.List;
import java.util.function.ObjIntConsumer;

/**
 * Catches the signals meant for the command. Ctrl-C goes to the whole process group, so the command
 * has it already and must not get it twice. Java cannot see who sent a signal; an idle process in
 * the group, which only a signal to the group kills, tells the two kinds apart.
 */
final class Signals {
  private static final List<String> CAUGHT = List.of("INT", "TERM", "HUP", "USR1");

  /** Receives whether the whole process group got the signal, and the signal's number. */
  private final ObjIntConsumer<Boolean> receiver;

  private Process sentinel = newSentinel();

  private Signals(ObjIntConsumer<Boolean> receiver) throws IOException {
    this.receiver = receiver;
  }

  /** By reflection, since javac's warning about {@code sun.misc} cannot be suppressed. */
  static Signals catchAll(ObjIntConsumer<Boolean> receiver) throws IOException {
    Signals signals = new Signals(receiver);
    try {
      Class<?> type = Class.forName("sun.misc.Signal");
      Class<?> handlerType = Class.forName("sun.misc.SignalHandler");
      var run =
          MethodHandles.publicLookup()
              .findVirtual(Runnable.class, "run", MethodType.methodType(void.class));
      for (String name : CAUGHT) {
        Object signal = type.getConstructor(String.class).newInstance(name);
        int number = (int) type.getMethod("getNumber").invoke(signal);
        Runnable action = () -> signals.caught(number);
        Object handler =
            MethodHandleProxies.asInterfaceInstance(
                handlerType, MethodHandles.dropArguments(run.bindTo(action), 0, type));
        type.getMethod("handle", type, handlerType).invoke(null, signal, handler);
      }
    } catch (ReflectiveOperationException e) {
      throw new IOException("this Java cannot catch signals", e);
    }
    return signals;
  }

  /** At its exit, the JVM would wait 300 ms for the thread that waits for the sentinel. */
  synchronized void stop() {
    sentinel.destroyForcibly();
  }

  static void send(int number, long pid) throws IOException {
    new ProcessBuilder("/bin/sh", "-c", "kill -" + number + " " + pid)
        .redirectError(Redirect.DISCARD)
        .start();
  }

  private synchronized void caught(int number) {
    boolean toGroup = false;
    try {
      if (sentinel.waitFor(100, MILLISECONDS)) {
        toGroup = sentinel.exitValue() == 128 + number;
        sentinel = newSentinel();
      }
    } catch (IOException | InterruptedException e) {
      // Forward the signal: delivering it twice is better than losing it.
    }
    receiver.accept(toGroup, number);
  }

  /** The sentinel exits with Postern, which holds its stdin. */
  private static Process newSentinel() throws IOException {
    ProcessBuilder sentinel = new ProcessBuilder("/bin/sh", "-c", "trap '' QUIT; read line");
    sentinel.environment().clear();
    return sentinel.start();
  }
}
