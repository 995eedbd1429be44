package dev.postern.core.identity;

import java.util.HexFormat;
import java.util.concurrent.ThreadLocalRandom;

/**
 * One run of {@code postern exec}. Runs share audit logs, and this tells their records apart.
 *
 * @param command the program's file name. Its arguments may hold secrets, and are never kept
 */
public record ExecRun(String id, String command) {
  public static ExecRun of(String program) {
    return new ExecRun(
        HexFormat.of().toHexDigits(ThreadLocalRandom.current().nextLong()),
        program.substring(program.lastIndexOf('/') + 1));
  }
}
