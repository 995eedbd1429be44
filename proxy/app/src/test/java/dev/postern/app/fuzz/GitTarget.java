package dev.postern.app.fuzz;

import static dev.postern.app.fuzz.Oracle.check;
import static dev.postern.app.fuzz.Oracle.same;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.core.git.GzipCommands;
import dev.postern.core.git.Push;
import dev.postern.core.git.PushReader;
import dev.postern.core.net.PathPattern;
import dev.postern.core.policy.GitAccess;
import dev.postern.core.refusal.Refused;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.GZIPOutputStream;
import org.jspecify.annotations.Nullable;

/** Input: the body of a push. It is also tried as one command, with a correct length before it. */
public final class GitTarget {

  private GitTarget() {}

  public static void fuzzerTestOneInput(byte[] input) throws Refused {
    GitAccess access = new GitAccess(List.of(PathPattern.parse("/refs/heads/agent/**")), false);
    String text = new String(input, ISO_8859_1);
    push(text, access);
    push("%04x%s0000".formatted(input.length + 4, text), access);
    check(GitAccess.namesPush(text + "/git%2Dreceive-pack"), "nothing before it hides a push");
  }

  private static void push(String text, GitAccess access) {
    byte[] body = text.getBytes(ISO_8859_1);
    Object whole = read(body, body.length);
    same(read(body, 1), whole, "any split reads alike");
    same(readGzipped(body), whole instanceof Push ? whole : null, "gzip changes no command");
    if (!(whole instanceof Push push)) {
      return;
    }
    same(push.commands(), asGitReads(text), "the commands are the ones that git sees");
    for (Push.Command command : push.commands()) {
      check(
          access.objection(command) != null
              || (!command.deletes()
                  && (command.ref() + "/").startsWith("refs/heads/agent/")
                  && !command.ref().contains("..")),
          "only the agent's refs may move");
    }
  }

  private static Object read(byte[] body, int step) {
    PushReader reader = new PushReader();
    try {
      for (int end = step; end > 0 && end <= body.length; end += step) {
        Push push = reader.read(ByteBuffer.wrap(body, 0, end));
        if (push != null) {
          return push;
        }
      }
      return "unfinished";
    } catch (Refused refused) {
      return refused.getMessage();
    }
  }

  /** Null if it is refused or unfinished. */
  private static @Nullable Push readGzipped(byte[] body) {
    ByteArrayOutputStream packed = new ByteArrayOutputStream();
    try (GZIPOutputStream gzip = new GZIPOutputStream(packed)) {
      gzip.write(body);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    byte[] all = packed.toByteArray();
    try (GzipCommands commands = new GzipCommands(new PushReader(), bytes -> {})) {
      Push push = null;
      for (int end = 1; push == null && end <= all.length; end++) {
        push = commands.read(ByteBuffer.wrap(all, 0, end));
      }
      return push;
    } catch (Refused refused) {
      return null;
    }
  }

  private static List<Push.Command> asGitReads(String text) {
    List<Push.Command> commands = new ArrayList<>();
    for (int at = 0, length; (length = Integer.parseInt(text, at, at + 4, 16)) > 0; at += length) {
      String[] words = text.substring(at + 4, at + length).split("[ \0\n]", -1);
      if (!words[0].equals("shallow")) {
        commands.add(new Push.Command(words[0], words[1], words[2]));
      }
    }
    return commands;
  }
}
