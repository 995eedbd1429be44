package dev.postern.engine.audit;

/**
 * The tokens of model calls. Cached ones count as input, and reasoning as output.
 *
 * @param estimated whether the provider's own figures were missing for some part
 */
public record Tokens(long in, long out, boolean estimated) {
  public static final Tokens NONE = new Tokens(0, 0, false);

  public Tokens plus(Tokens other) {
    return new Tokens(in + other.in, out + other.out, estimated || other.estimated);
  }

  public long total() {
    return in + out;
  }
}
