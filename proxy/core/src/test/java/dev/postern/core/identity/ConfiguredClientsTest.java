package dev.postern.core.identity;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.core.net.Cidr;
import dev.postern.core.net.IpLiteral;
import dev.postern.core.refusal.Refused;
import java.util.List;
import org.junit.jupiter.api.Test;

class ConfiguredClientsTest {
  private static final String SHA_OF_ABC =
      "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad";

  private static ClientEntry range(String name, String cidr) throws Refused {
    return new ClientEntry(name, name + "-policy", Cidr.parse(cidr), null);
  }

  private static ClientEntry hosted(Cidr cidr) {
    return new ClientEntry("hosted", "hosted-policy", cidr, SHA_OF_ABC);
  }

  private static String authenticate(String source, String password, ClientEntry... entries) {
    return new ConfiguredClients(List.of(entries))
        .authenticate(Evidence.of(IpLiteral.parse(source), password))
        .handle(
            (client, failure) ->
                failure instanceof Refused refused
                    ? refused.status() + " " + refused.reason().code()
                    : client.name() + " " + client.policy())
        .getNow("not complete");
  }

  @Test
  void withNoEntriesEveryoneIsTheDefaultClient() {
    assertThat(authenticate("127.0.0.1", null)).isEqualTo("default null");
    assertThat(authenticate("127.0.0.1", "anything")).isEqualTo("default null");
  }

  @Test
  void narrowestRangeWinsWhateverTheOrder() throws Refused {
    ClientEntry[] entries = {range("all", "192.0.2.0/24"), range("ci", "192.0.2.8/30")};

    assertThat(authenticate("192.0.2.9", null, entries)).isEqualTo("ci ci-policy");
    assertThat(authenticate("192.0.2.12", "", entries)).isEqualTo("all all-policy");
    assertThat(authenticate("192.0.3.1", null, entries)).isEqualTo("403 unknown_client");
  }

  @Test
  void passwordOutranksRange() throws Refused {
    assertThat(authenticate("192.0.2.9", "abc", range("ci", "192.0.2.9"), hosted(null)))
        .isEqualTo("hosted hosted-policy");
  }

  @Test
  void wrongPasswordNeverFallsBackToARange() throws Refused {
    ClientEntry ci = range("ci", "192.0.2.0/24");

    assertThat(authenticate("192.0.2.9", "abd", ci, hosted(null))).isEqualTo("407 unknown_client");
    assertThat(authenticate("192.0.2.9", "abd", ci)).isEqualTo("403 unknown_client");
  }

  @Test
  void theHashItselfIsNoPassword() {
    assertThat(authenticate("192.0.2.9", SHA_OF_ABC, hosted(null))).isEqualTo("407 unknown_client");
  }

  @Test
  void entryWithRangeAndPasswordNeedsBoth() throws Refused {
    ClientEntry both = hosted(Cidr.parse("192.0.2.0/24"));

    assertThat(authenticate("192.0.2.9", "abc", both)).isEqualTo("hosted hosted-policy");
    assertThat(authenticate("192.0.2.9", null, both)).isEqualTo("407 unknown_client");
    assertThat(authenticate("192.0.3.9", "abc", both)).isEqualTo("403 unknown_client");
  }
}
