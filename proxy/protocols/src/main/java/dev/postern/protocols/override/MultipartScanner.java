package dev.postern.protocols.override;

import dev.postern.core.refusal.Refused;

/**
 * Scans {@code multipart/form-data}. Servers differ on where a part begins, so no boundary is
 * trusted: a field that names a part starts a header wherever it stands, and only an empty line
 * ends it.
 */
final class MultipartScanner extends BodyScanner {
  private static final int EMPTY_LINE = 0x0d0a0d0a;
  private static final int WINDOW_CHARS = 32;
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

  private int position;
  private int lastFour;
  private boolean encoded;
  private State state = State.CONTENT;

  MultipartScanner(Listener listener) {
    super(listener);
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
    if (last == ':') {
      encoded |= endsWith("content-transfer-encoding:");
      if (state == State.CONTENT && (endsWith("content-disposition:") || endsWith("content-id:"))) {
        state = State.HEADER;
      }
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
