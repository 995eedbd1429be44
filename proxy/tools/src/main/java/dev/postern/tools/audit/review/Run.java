package dev.postern.tools.audit.review;

import org.jspecify.annotations.Nullable;

/**
 * Records of one chain in one input, each of which follows the one before. A sound file is one run.
 */
final class Run {
  final Link first;

  /** The chain's record before this run in the same input. */
  final @Nullable Link before;

  /** The first record's hash, had its {@code prev} named {@link #before}. */
  final String mendedHash;

  Link last;

  /** The last checkpoint; with keys, the last one that is good. */
  @Nullable Link checkpoint;

  /** The first record after that checkpoint. */
  @Nullable Link unsigned;

  /** Why the last record was written, if it is a closing checkpoint. */
  String endCause = "";

  boolean badlySigned;

  Run(Link first, String text, @Nullable Link before) {
    this.first = first;
    this.before = before;
    last = first;
    mendedHash = before == null ? "" : Link.sha256(text.replace(first.prev(), before.hash()));
  }

  boolean covers(long seq) {
    return first.seq() <= seq && seq <= last.seq();
  }

  void add(Link link) {
    last = link;
    endCause = "";
    if (unsigned == null) {
      unsigned = link;
    }
  }

  void addCheckpoint(Link link, String cause) {
    last = link;
    checkpoint = link;
    unsigned = null;
    endCause = cause;
  }
}
