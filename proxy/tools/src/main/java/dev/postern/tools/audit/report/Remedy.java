package dev.postern.tools.audit.report;

import dev.postern.core.net.AddressClass;
import dev.postern.core.net.Host;
import dev.postern.core.refusal.Refused;
import java.net.InetAddress;
import java.util.List;
import java.util.Objects;

/**
 * What would let a row of denials through: draft rules if a rule is merely missing, or else an
 * explanation.
 */
record Remedy(List<String> rules, String explanation) {
  private static final String PRIVATE =
      "The address is not public. No rule is drafted: check why a sandbox wants it.";

  static Remedy of(Row row) {
    String rule = row.key("rule").isEmpty() ? "The rule" : "Rule " + row.key("rule");
    return switch (row.key("reason")) {
      case "host_not_allowed" -> drafted(row.targets());
      case "method_not_allowed", "path_not_allowed" ->
          words(
              "The host has rules already, and a new one may need their credential or private"
                  + " range. Widen one, or run postern policy learn --policy FILE.");
      case "denied_by_rule" -> words(rule + " denies this, and no allow rule overrides it.");
      case "private_address" -> words(PRIVATE);
      case "rule_expired" -> words(rule + " has expired. Move its expires date if still needed.");
      case "rate_limited" -> words(rule + " allows this, but the client went over its rate.");
      case "upload_too_large" -> words(rule + " allows this, but the body was over its maxUpload.");
      case "git_ref_not_allowed" -> words(rule + " does not let this push through: see git.push.");
      case "operation_not_allowed" -> words(rule + " has a credential that is not for this call.");
      case "foreign_credential" ->
          words(rule + " refuses a key that the client brings: see foreign.allow.");
      case "cleartext_credential" -> words("The credential would travel unencrypted. Use HTTPS.");
      case "unknown_client" -> words("The client was not identified, or has no policy.");
      case "authority_mismatch" -> words("The request named a host other than its connection's.");
      case "bad_request" -> words("The request was malformed or ambiguous. No rule allows that.");
      default -> words("No rule is drafted for this reason.");
    };
  }

  private static Remedy drafted(Sample<Target> sample) {
    List<Target> targets = sample.values();
    if (isPrivate(targets.get(0).host())) {
      return words(PRIVATE);
    }
    List<String> rules = targets.stream().map(Target::rule).filter(Objects::nonNull).toList();
    if (rules.isEmpty()) {
      return words("No safe rule can be drafted from what was recorded.");
    }
    boolean partial = sample.hasMore() || rules.size() < targets.size();
    return new Remedy(
        rules.stream().distinct().map(rule -> "  - " + rule).toList(),
        partial ? "These cover only some of the paths: see postern policy learn." : "");
  }

  private static boolean isPrivate(String host) {
    try {
      InetAddress address = Host.parse(host).address();
      return address != null && AddressClass.of(address) != AddressClass.PUBLIC;
    } catch (Refused notAHost) {
      return false;
    }
  }

  private static Remedy words(String explanation) {
    return new Remedy(List.of(), explanation);
  }
}
