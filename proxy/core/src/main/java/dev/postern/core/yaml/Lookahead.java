package dev.postern.core.yaml;

import java.io.IOException;
import java.io.StringReader;
import org.yaml.snakeyaml.reader.StreamReader;

/** Stops the parser at a huge word or comment, over which SnakeYAML takes quadratic time. */
final class Lookahead extends StringReader {
  static final int MAX_CHARACTERS = 100_000;

  final StreamReader stream = new StreamReader(this);
  private int given;

  Lookahead(String text) {
    super(text);
  }

  boolean exceeded() {
    return given - stream.getIndex() > MAX_CHARACTERS;
  }

  @Override
  public int read(char[] into, int offset, int length) throws IOException {
    if (exceeded()) {
      throw new IOException("too long");
    }
    int count = super.read(into, offset, length);
    for (int i = 0; i < count; i++) {
      given += Character.isLowSurrogate(into[offset + i]) ? 0 : 1;
    }
    return count;
  }
}
