package dev.postern.protocols.override;

import dev.postern.core.refusal.Refused;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Scans {@code multipart/form-data}. Servers differ on where a part begins, so the boundary starts
 * a header wherever it stands and in any case, and only an empty line ends that.
 */
final class MultipartScanner extends BodyScanner {
  private static final int EMPTY_LINE = 0x0d0a0d0a;
  private static final int WINDOW_CHARS = 32;
  private static final String CHARSET = "(?:\\s*;\\s*charset=\"?[\\w-]+\"?)?";

  /** The group is as much of the boundary as every server takes. */
  private static final Pattern PLAIN_TYPE =
      Pattern.compile(
          "multipart/[\\w-]+"
              + CHARSET
              + "\\s*;\\s*boundary=\"?([\\w.+=/-]{1,30})[^\";,]*+\"?"
              + CHARSET);

  private static final String IGNORED = "\\\"'[]";

  private enum State {
    CONTENT,
    HEADER,
    /** The last bytes were {@code name=_method}, and the name may yet go on. */
    AFTER_NAME,
    OVERRIDE_HEADER,
    OVERRIDE
  }

  /** The last bytes in lower case, without the quotes and spaces that servers differ on. */
  private final char[] window = new char[WINDOW_CHARS];

  private final String delimiter;
  private int position;
  private int lastFour;
  private boolean encoded;
  private State state = State.CONTENT;

  /** Where servers could find different boundaries in the type, any two hyphens count as one. */
  MultipartScanner(String type, Listener listener) {
    super(listener);
    Matcher plain = PLAIN_TYPE.matcher(type);
    boolean single = plain.matches() && type.indexOf("boundary=") == type.lastIndexOf("boundary=");
    delimiter = "--" + (single ? plain.group(1) : "");
  }

  @Override
  void accept(char next) throws Refused {
    lastFour = lastFour << Byte.SIZE | next;
    if (state == State.AFTER_NAME) {
      boolean goesOn = Character.isLetterOrDigit(next) || next == '_' || next == '-';
      state = goesOn ? State.HEADER : State.OVERRIDE_HEADER;
    }
    if (state == State.OVERRIDE && next == '\n') {
      end();
    } else if (state == State.OVERRIDE) {
      addToValue(next);
    } else if (lastFour == EMPTY_LINE) {
      endHeader();
    } else if (state == State.OVERRIDE_HEADER && next == '\n' && (lastFour & 0xff00) != 0x0d00) {
      throw unreadable("a line of its _method part does not end in CRLF");
    } else if (next > ' ' && IGNORED.indexOf(next) < 0) {
      window[position++ & (WINDOW_CHARS - 1)] = Character.toLowerCase(next);
      readHeader(next);
    }
  }

  @Override
  public void end() throws Refused {
    if (state == State.OVERRIDE) {
      state = State.CONTENT;
      endValue(text -> text);
    }
  }

  private void readHeader(char last) throws Refused {
    if (state == State.CONTENT) {
      state = endsWith(delimiter) ? State.HEADER : state;
    } else if (last == ':') {
      encoded |= endsWith("content-transfer-encoding:");
    } else if (state == State.HEADER) {
      if (endsWith(";name*") || endsWith(";name==?")) {
        throw unreadable("a part's name is in pieces, or in a charset");
      }
      // Rack falls back on a part's id, and on its file's name.
      if (endsWith("name=_method") || endsWith("name=.method") || endsWith("content-id:_method")) {
        state = State.AFTER_NAME;
      }
    }
  }

  private void endHeader() throws Refused {
    if (state == State.OVERRIDE_HEADER && encoded) {
      throw unreadable("its _method part has a transfer encoding");
    }
    state = state == State.OVERRIDE_HEADER ? State.OVERRIDE : State.CONTENT;
    encoded = false;
  }

  private boolean endsWith(String text) {
    for (int back = 1; back <= text.length(); back++) {
      if (window[(position - back) & (WINDOW_CHARS - 1)] != text.charAt(text.length() - back)) {
        return false;
      }
    }
    return true;
  }
}
