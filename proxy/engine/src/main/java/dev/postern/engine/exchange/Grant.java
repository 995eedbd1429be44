package dev.postern.engine.exchange;

import dev.postern.core.net.Cidr;
import dev.postern.core.policy.Decision;
import dev.postern.core.policy.GitAccess;
import dev.postern.core.policy.Rule;
import dev.postern.core.refusal.Refused;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a request that may pass is given.
 *
 * @param rule null when audit mode lets it pass without one
 */
record Grant(@Nullable Rule rule) {
  static Grant from(Decision decision) throws Refused {
    if (decision instanceof Decision.Deny deny) {
      throw deny.refusal();
    }
    return new Grant(decision instanceof Decision.Allow allow ? allow.rule() : null);
  }

  long maxUpload() {
    Long bytes = rule == null ? null : rule.bounds().maxUpload();
    return bytes == null ? Long.MAX_VALUE : bytes;
  }

  @Nullable GitAccess git() {
    return rule == null ? null : rule.bounds().git();
  }

  List<Cidr> privateRanges() {
    return rule == null ? List.of() : rule.privateRanges();
  }
}
