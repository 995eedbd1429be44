package dev.postern.core.policy;

import java.util.List;

/**
 * What a load changed. A file that is as it was appears only in {@code policies}.
 *
 * @param failed the problems of each file that failed
 * @param withdrawn the policies whose names no file gives any more
 */
public record PolicyChange(
    PolicySet policies, List<Policy> loaded, List<String> failed, List<Policy> withdrawn) {
  /** The first load of policies that are not watched. */
  public static PolicyChange to(PolicySet policies) {
    return new PolicyChange(policies, List.copyOf(policies.all()), List.of(), List.of());
  }
}
