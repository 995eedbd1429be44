package dev.postern.core.policy;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.core.net.Authority;
import dev.postern.core.net.RequestPath;
import dev.postern.core.net.Scheme;
import dev.postern.kubernetes.binding.Names;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DelegationTest {
  @ParameterizedTest
  @CsvSource({
    "*.corp.example, a.corp.example, true",
    "*.corp.example, *.a.corp.example, true",
    "*.corp.example, *.corp.example, true",
    "*.corp.example, a.corp.example:443, true",
    "*.corp.example, corp.example, false",
    "*.corp.example, evilcorp.example, false",
    "*.corp.example, *.example, false",
    "*.corp.example, a.corp.example:22, false",
    "a.corp.example, *.a.corp.example, false",
    "a.corp.example:443, a.corp.example, false",
    "*, docs.example, true",
    "*, 10.0.0.1, false"
  })
  void templateAddsOnlyWhatIsDelegated(String delegate, String host, boolean covered)
      throws Exception {
    Policy policy = Policies.policy("delegate: ['" + delegate + "']");

    assertThat(policy.delegates(HostPattern.parse(host))).isEqualTo(covered);
  }

  @ParameterizedTest
  @CsvSource({
    "docs.corp.example, postern/allow *.corp.example",
    "api.corp.example, method_not_allowed",
    "wiki.corp.example, host_not_allowed",
    "other.example, host_not_allowed"
  })
  void addedHostsNeverApplyWhereThePolicySpeaks(String host, String outcome) throws Exception {
    Policy policy =
        Policies.policy(
            """
            delegate: ['*.corp.example']
            allow: [{host: api.corp.example, methods: [GET]}]
            deny: [{host: wiki.corp.example, paths: [/admin/**]}]
            """);
    Request post =
        new Request(
            Scheme.HTTPS,
            Authority.parse(host, 443),
            "POST",
            RequestPath.parse("/"),
            List.of(),
            false);

    Decision decision =
        policy
            .rules()
            .match(
                RequestFacts.of(post).from(List.of("*.corp.example", "other.example")),
                Instant.EPOCH);

    assertThat(Policies.outcome(decision)).isEqualTo(outcome);
  }

  @Test
  void policyIsOpenToNoNamespaceUnlessItSaysSo() throws Exception {
    assertThat(Policies.policy("").isOpenTo("agents")).isFalse();
    assertThat(Policies.policy("namespaces: [other]").isOpenTo("agents")).isFalse();
    assertThat(Policies.policy("namespaces: agents").isOpenTo("agents")).isTrue();
    assertThat(Policies.policy("namespaces: '*'").isOpenTo("agents")).isTrue();
  }

  @Test
  void templateHashIsFnv1a() {
    assertThat(Names.templateHash("foobar")).isEqualTo("bf9cf968");
  }
}
