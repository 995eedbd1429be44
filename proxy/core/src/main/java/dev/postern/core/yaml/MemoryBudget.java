package dev.postern.core.yaml;

/**
 * What reading a file may take of the heap. The process exits when it runs out of memory, so a
 * reader charges what it builds, and is stopped before that.
 */
public final class MemoryBudget {
  public static final long HEAP = Runtime.getRuntime().maxMemory();

  /** A small file never reaches a check, so a heap that is busy cannot keep it from loading. */
  private static final long CHECK_EVERY = 512 * 1024;

  /** Unchecked, since reading any value may exceed the budget. */
  public static final class Exceeded extends RuntimeException {
    private static final long serialVersionUID = 1L;

    private final boolean temporary;

    private Exceeded(String message, boolean temporary) {
      super(message, null, false, false);
      this.temporary = temporary;
    }

    /** Whether the file is within its limits, and the heap was full of something else. */
    public boolean isTemporary() {
      return temporary;
    }
  }

  private final long limit;
  private long used;

  public MemoryBudget(long limit) {
    this.limit = limit;
  }

  public long used() {
    return used;
  }

  public void charge(long bytes) {
    long before = used;
    used += bytes;
    requireAtMostLimit(used);
    if (before / CHECK_EVERY != used / CHECK_EVERY) {
      requireFree(CHECK_EVERY);
    }
  }

  /** For what is needed only briefly, and for one value at a time. */
  void requireAtMostLimit(long bytes) {
    if (bytes > limit) {
      throw new Exceeded(tooLarge(), false);
    }
  }

  /** Leaves an eighth of the heap to requests. */
  static void requireFree(long bytes) {
    if (bytes >= CHECK_EVERY && free() - bytes < HEAP / 8) {
      System.gc(); // Until a collection, garbage counts as used.
      if (free() - bytes < HEAP / 8) {
        throw new Exceeded("too little memory is free to load the file (raise -Xmx)", true);
      }
    }
  }

  static String tooLarge() {
    return "the file is too large for a heap of %d MiB (shorten it, or raise -Xmx)"
        .formatted(HEAP >> 20);
  }

  private static long free() {
    return HEAP - Runtime.getRuntime().totalMemory() + Runtime.getRuntime().freeMemory();
  }
}
