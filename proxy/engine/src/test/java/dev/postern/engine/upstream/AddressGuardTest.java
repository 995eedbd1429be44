package dev.postern.engine.upstream;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Cidr;
import dev.postern.core.net.IpLiteral;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** No socket is opened: the guard only judges addresses. */
class AddressGuardTest {
  @ParameterizedTest(name = "{0}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          a public address               | a.test:443  | 93.184.216.34          |                      | true
          a private address              | a.test:443  | 10.0.0.1               |                      | false
          one private answer among many  | a.test:443  | 93.184.216.34 10.0.0.1 |                      | false
          an opened range                | a.test:443  | 10.0.0.1               | 10.0.0.0/24          | true
          beside the opened range        | a.test:443  | 10.0.1.1               | 10.0.0.0/24          | false
          private inside NAT64           | a.test:443  | 64:ff9b::a00:1         |                      | false
          an operator's denied range     | a.test:443  | 93.184.217.1           |                      | false
          a denied range, opened         | a.test:443  | 93.184.217.1           | 93.184.217.0/24      | true
          metadata, however wide         | a.test:80   | 169.254.169.254        | 0.0.0.0/0            | false
          metadata outside link-local    | a.test:80   | 100.100.100.200        | 100.64.0.0/10        | false
          loopback, opened               | a.test:8080 | 127.0.0.1              | 127.0.0.0/8          | true
          the proxy's own port           | a.test:3128 | 127.0.0.9              | 127.0.0.0/8          | false
          that port on another machine   | a.test:3128 | 10.0.0.1               | 10.0.0.0/8           | true
          Vault under another name       | a.test:8200 | 10.9.9.9               | 10.0.0.0/8           | false
          another port of Vault's host   | a.test:443  | 10.9.9.9               | 10.0.0.0/8           | true
          """)
  void judges(String story, String target, String answers, String opened, boolean passes)
      throws Refused {
    OwnEndpoints own = new OwnEndpoints(List.of(Authority.parse("10.9.9.9:8200", 0)), null);
    own.addPort(3128);
    own.refresh();
    AddressGuard guard = new AddressGuard(List.of(Cidr.parse("93.184.217.0/24")), own);
    List<InetAddress> addresses = Arrays.stream(answers.split(" ")).map(IpLiteral::parse).toList();
    List<Cidr> ranges = new ArrayList<>();
    if (opened != null) {
      ranges.add(Cidr.parse(opened));
    }

    Object outcome;
    try {
      outcome = guard.vet(Authority.parse(target, 0), addresses, ranges).all();
    } catch (Refused refused) {
      assertThat(refused.detail()).doesNotContain(answers.split(" ", -1));
      outcome = refused.reason();
    }

    assertThat(outcome).as(story).isEqualTo(passes ? addresses : Reason.PRIVATE_ADDRESS);
  }
}
