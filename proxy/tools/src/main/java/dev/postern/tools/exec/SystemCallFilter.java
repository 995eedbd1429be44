package dev.postern.tools.exec;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A seccomp program that refuses what the namespaces leave open: typing into the user's terminal,
 * the user's keyrings, sockets to the hypervisor, and killing the proxy, which is in the command's
 * process group.
 */
final class SystemCallFilter {
  /** A calling convention: its AUDIT_ARCH value, and its numbers for the calls. */
  private record Abi(int arch, int ioctl, int socket, int kill, int ioUringSetup, int addKey) {}

  private record Instruction(int operation, int skipIfSo, int skipIfNot, int value) {}

  private static final int X32 = 0x40000000;
  private static final int I386 = 0x40000003;
  private static final Map<String, List<Abi>> ABIS =
      Map.of(
          "amd64",
          List.of(
              new Abi(0xc000003e, 16, 41, 62, 425, 248),
              new Abi(0xc000003e, X32 + 514, X32 + 41, X32 + 62, X32 + 425, X32 + 248),
              new Abi(I386, 54, 359, 37, 425, 286)),
          "aarch64",
          List.of(
              new Abi(0xc00000b7, 29, 198, 129, 425, 217),
              new Abi(0x40000028, 54, 281, 37, 425, 309)));

  private static final int LOAD = 0x20;
  private static final int IF_EQUAL = 0x15;
  private static final int RETURN = 0x06;
  private static final int NUMBER_AT = 0;
  private static final int ARCH_AT = 4;

  // The arguments' low halves: the kernel ignores the high ones.
  private static final int FIRST_AT = 16;
  private static final int SECOND_AT = 24;

  private static final int TIOCSTI = 0x5412;
  private static final int TIOCLINUX = 0x541c;
  private static final int AF_VSOCK = 40;
  private static final int I386_SOCKETCALL = 102;
  private static final int SOCKETCALL_SOCKET = 1;

  /** None; HUP, INT, USR1 and TERM, which Postern catches; job control; WINCH. */
  private static final List<Integer> SURVIVABLE = List.of(0, 1, 2, 10, 15, 18, 19, 20, 21, 22, 28);

  private static final Instruction ALLOW = new Instruction(RETURN, 0, 0, 0x7fff0000);
  private static final Instruction EPERM = new Instruction(RETURN, 0, 0, 0x00050001);

  private SystemCallFilter() {}

  /** Null on a processor whose numbers are not listed here. */
  static byte @Nullable [] program() {
    List<Abi> abis = ABIS.get(System.getProperty("os.arch"));
    if (abis == null) {
      return null;
    }
    List<Instruction> program = new ArrayList<>();
    abis.forEach(abi -> program.addAll(when(ARCH_AT, abi.arch(), rulesFor(abi))));
    program.add(ALLOW);
    ByteBuffer code = ByteBuffer.allocate(8 * program.size()).order(ByteOrder.nativeOrder());
    for (Instruction step : program) {
      code.putShort((short) step.operation())
          .put((byte) step.skipIfSo())
          .put((byte) step.skipIfNot())
          .putInt(step.value());
    }
    return code.array();
  }

  private static List<Instruction> rulesFor(Abi abi) {
    List<Instruction> refuse = List.of(EPERM);
    List<Instruction> toOwnGroup = new ArrayList<>();
    SURVIVABLE.forEach(signal -> toOwnGroup.addAll(when(SECOND_AT, signal, List.of(ALLOW))));
    toOwnGroup.add(EPERM);

    List<Instruction> rules = new ArrayList<>();
    rules.addAll(when(NUMBER_AT, abi.ioctl(), when(SECOND_AT, TIOCSTI, refuse)));
    rules.addAll(when(NUMBER_AT, abi.ioctl(), when(SECOND_AT, TIOCLINUX, refuse)));
    rules.addAll(when(NUMBER_AT, abi.kill(), when(FIRST_AT, 0, toOwnGroup)));
    rules.addAll(when(NUMBER_AT, abi.socket(), when(FIRST_AT, AF_VSOCK, refuse)));
    // These two make sockets of a family that no filter can see.
    rules.addAll(when(NUMBER_AT, abi.ioUringSetup(), refuse));
    // add_key, request_key and keyctl, which every ABI numbers in a row.
    for (int call = abi.addKey(); call < abi.addKey() + 3; call++) {
      rules.addAll(when(NUMBER_AT, call, refuse));
    }
    if (abi.arch() == I386) {
      rules.addAll(when(NUMBER_AT, I386_SOCKETCALL, when(FIRST_AT, SOCKETCALL_SOCKET, refuse)));
    }
    return rules;
  }

  /**
   * Skips {@code then}, of at most 255 instructions, unless the word at the offset is the value.
   */
  private static List<Instruction> when(int offset, int value, List<Instruction> then) {
    List<Instruction> block = new ArrayList<>();
    block.add(new Instruction(LOAD, 0, 0, offset));
    block.add(new Instruction(IF_EQUAL, 0, then.size(), value));
    block.addAll(then);
    return block;
  }
}
