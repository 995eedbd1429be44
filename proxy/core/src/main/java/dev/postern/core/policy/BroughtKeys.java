package dev.postern.core.policy;

import java.util.List;

/**
 * The keys that a client brings itself. No name here is the client's own text.
 *
 * @param places those that hold a key, such as {@code header:cookie}, allowed ones too
 * @param entangled whether one of the keys cannot be removed without other text
 */
public record BroughtKeys(List<String> places, boolean entangled) {
  public static final BroughtKeys NONE = new BroughtKeys(List.of(), false);
}
