package dev.postern.core.policy;

import dev.postern.core.net.Cidr;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.Location;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The {@link Authorizer}'s answer. The policy's revision and the rule are one value, so a record
 * cannot mix two revisions.
 *
 * @param rule the allow rule that matched, even if it then refused
 * @param denyRule the deny rule that matched
 * @param refusal null only for {@link Effect#ALLOW}
 * @param asks whether a person must approve the request before it goes
 */
public record Decision(
    PolicyVersion policy,
    Effect effect,
    @Nullable Rule rule,
    @Nullable DenyRule denyRule,
    @Nullable Refused refusal,
    Keys keys,
    boolean asks) {

  /** Names a policy without holding it, since an open request can outlast many reloads. */
  public record PolicyVersion(String name, String hash, @Nullable String contact) {}

  public enum Effect {
    ALLOW,
    /** Audit mode: the request passes, with no credential and no private range. */
    WOULD_DENY,
    DENY
  }

  /**
   * What happens to the client's own keys.
   *
   * @param guard null if the client's own keys are not looked for
   * @param places where the client brought a key that the guard does not allow
   * @param action null if there is no such key
   */
  public record Keys(@Nullable ForeignGuard guard, List<String> places, @Nullable Foreign action) {
    static final Keys NONE = new Keys(null, List.of(), null);

    /** Whether a key in this place reaches the origin. */
    boolean passes(String place) {
      return guard == null || action == Foreign.KEEP || guard.allowed().contains(place);
    }
  }

  static Decision allow(PolicyVersion policy, @Nullable Rule rule) {
    return new Decision(policy, Effect.ALLOW, rule, null, null, Keys.NONE, false);
  }

  static Decision deny(PolicyVersion policy, Refused refusal) {
    return allow(policy, null).denied(refusal);
  }

  /** The same rule, which refuses after all. */
  Decision denied(Refused why) {
    return new Decision(policy, Effect.DENY, rule, denyRule, why, keys, false);
  }

  Decision with(Keys newKeys) {
    return new Decision(policy, effect, rule, denyRule, refusal, newKeys, asks);
  }

  Decision asking() {
    return new Decision(policy, effect, rule, denyRule, refusal, keys, true);
  }

  /** Whether it is denied only for want of a rule, which is all that a grant can lift. */
  public boolean lacksARule() {
    return isDenied()
        && ruleName() == null
        && refusal != null
        && refusal.reason().isForWantOfARule();
  }

  /** For a connection to a host that a grant names. Each request inside is still decided. */
  public Decision intercepted() {
    return allow(policy, null);
  }

  public boolean isDenied() {
    return effect == Effect.DENY;
  }

  public void throwIfDenied() throws Refused {
    if (isDenied() && refusal != null) {
      throw refusal;
    }
  }

  /** The rule that lets the request pass; null if none does. */
  public @Nullable Rule granted() {
    return effect == Effect.ALLOW ? rule : null;
  }

  public boolean isTunnel() {
    return effect == Effect.ALLOW && rule != null && rule.tunnel();
  }

  /** The credential to attach: the rule's, unless the client keeps its own. */
  public @Nullable Credential credential() {
    Rule granted = granted();
    return granted == null || keys.action() == Foreign.KEEP ? null : granted.credential();
  }

  public Bounds bounds() {
    return rule == null ? Bounds.NONE : rule.bounds();
  }

  public List<Cidr> privateRanges() {
    return rule == null ? List.of() : rule.privateRanges();
  }

  public @Nullable String ruleName() {
    return denyRule != null ? denyRule.name() : rule == null ? null : rule.name();
  }

  public @Nullable Location location() {
    return denyRule != null ? denyRule.location() : rule == null ? null : rule.location();
  }

  /** Null unless the rule's {@code maxUpload} is less than this. */
  public @Nullable Refused uploadRefusal(long bytes) {
    Long limit = bounds().maxUpload();
    return limit == null || bytes <= limit
        ? null
        : new Refused(
            Reason.UPLOAD_TOO_LARGE,
            "Rule \"%s\" allows uploads of %d bytes at most.".formatted(ruleName(), limit));
  }
}
