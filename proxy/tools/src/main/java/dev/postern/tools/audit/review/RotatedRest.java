package dev.postern.tools.audit.review;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/** Finds the rest of a split record whose last piece a rotation put into the next file. */
final class RotatedRest {
  /** The rest, and any diagnostics before the next record. */
  private static final int HEAD_LINES = 32;

  private RotatedRest() {}

  /** The record after the rest holds the hash of the whole, so no other file can pass for it. */
  static String complete(String beginning, List<Source> inputs) {
    for (Source input : inputs.stream().filter(Source::canBeReadTwice).toList()) {
      try (Lines lines = new Lines(input.open())) {
        List<String> candidates = new ArrayList<>();
        for (String text = lines.next();
            text != null && candidates.size() < HEAD_LINES;
            text = lines.next()) {
          Link next = Link.parse(input, 0, text);
          if (next == null) {
            candidates.add(beginning + text);
            continue;
          }
          for (String whole : candidates) {
            if (Link.sha256(whole).equals(next.prev())) {
              return whole;
            }
          }
          break;
        }
      } catch (IOException e) {
        // The failure is reported when that input itself is read.
      }
    }
    return beginning;
  }
}
