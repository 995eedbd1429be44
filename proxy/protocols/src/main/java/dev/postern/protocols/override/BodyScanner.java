package dev.postern.protocols.override;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;

/** Looks for {@code _method} in one kind of body, a byte at a time and in fixed memory. */
public abstract class BodyScanner {
  /** Longer than any method, however it is escaped. */
  private static final int MAX_VALUE_CHARS = 256;

  private static final Pattern BOUNDARY = Pattern.compile("boundary=\"?[^\";,\\s]");

  /** Gets each override, and may refuse it. */
  public interface Listener {
    void found(String method) throws Refused;
  }

  private final Listener listener;
  private final StringBuilder value = new StringBuilder();

  BodyScanner(Listener listener) {
    this.listener = listener;
  }

  /** One for each way in which a framework may read a body of this type, in lower case. */
  public static List<BodyScanner> of(String type, Listener listener) {
    List<BodyScanner> scanners = new ArrayList<>(1);
    boolean multipart = type.contains("multipart/");
    // Rack takes a body for a form if it has no type, or is multipart with no boundary.
    if (type.isBlank()
        || type.contains("urlencoded")
        || (multipart && !BOUNDARY.matcher(type).find())) {
      scanners.add(new FormScanner(listener));
    }
    if (multipart) {
      scanners.add(new MultipartScanner(type, listener));
    }
    if (type.contains("json")) {
      scanners.add(new JsonScanner(listener));
    }
    return scanners;
  }

  public static void scan(List<BodyScanner> scanners, ByteBuf bytes) throws Refused {
    byte[] copy = ByteBufUtil.getBytes(bytes);
    for (BodyScanner scanner : scanners) {
      for (int i = 0; i < copy.length && !scanner.isFinished(); i++) {
        scanner.accept((char) (copy[i] & 0xff));
      }
    }
  }

  /** {@code next} is a byte, from 0 to 255. */
  abstract void accept(char next) throws Refused;

  public abstract void end() throws Refused;

  /** Whether the rest of the body can hold no override. */
  boolean isFinished() {
    return false;
  }

  final void addToValue(char next) throws Refused {
    if (value.length() == MAX_VALUE_CHARS) {
      throw unreadable("its _method is not a method's name");
    }
    value.append(next);
  }

  final void endValue(UnaryOperator<String> decode) throws Refused {
    String method = decode.apply(value.toString()).strip();
    value.setLength(0);
    if (!method.isEmpty()) {
      listener.found(method);
    }
  }

  static Refused unreadable(String why) {
    return new Refused(
        Reason.METHOD_NOT_ALLOWED,
        "The policy limits methods here, and this body cannot be checked for an override: "
            + why
            + ".");
  }
}
