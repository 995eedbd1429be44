package dev.postern.core.net;

import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigInteger;
import java.net.Inet6Address;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AddressClassTest {
  private static final List<String> NOT_PUBLIC =
      List.of(
          """
      0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24
      192.0.0.0/29 192.0.0.8/32 192.0.0.9/32 192.0.0.10/32 192.0.0.170/31 192.0.2.0/24
      192.31.196.0/24 192.52.193.0/24 192.88.99.0/24 192.88.99.2/32 192.168.0.0/16 192.175.48.0/24
      198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/4 240.0.0.0/4 168.63.129.16/32
      ::/3 4000::/2 8000::/1 ::1/128 64:ff9b::/96 64:ff9b:1::/48 100::/64 100:0:0:1::/64 2001::/23
      2001::/32 2001:1::1/128 2001:1::2/127 2001:2::/48 2001:3::/32 2001:4:112::/48 2001:10::/28
      2001:20::/28 2001:30::/28 2001:db8::/32 2002::/16 2620:4f:8000::/48 3fff::/20 5f00::/16
      fc00::/7 fe80::/10 ff00::/8
      """
              .strip()
              .split("\\s+"));

  /** POSTERN_TEST_DATA may name a folder with IANA's two registries, whose ranges are added. */
  @Test
  void classChangesExactlyAtTheEdgesOfEveryRange() throws Exception {
    for (String range : NOT_PUBLIC) {
      checkEdges(range);
    }
    String folder = System.getenv("POSTERN_TEST_DATA");
    for (String family : folder == null ? List.<String>of() : List.of("ipv4", "ipv6")) {
      String csv = Files.readString(Path.of(folder, "iana-" + family + "-special-registry.csv"));
      List<String> ranges =
          Pattern.compile("[0-9a-f]*[.:][0-9a-f.:]+/\\d+")
              .matcher(csv)
              .results()
              .map(MatchResult::group)
              .toList();
      assertThat(ranges).hasSizeGreaterThan(20);
      for (String range : ranges) {
        // Mapped addresses are judged as IPv4, which has a test of its own.
        if (!range.startsWith("::ffff:")) {
          checkEdges(range);
        }
      }
    }
  }

  private static void checkEdges(String text) throws Exception {
    Cidr range = Cidr.parse(text);
    int bytes = range.network().getAddress().length;
    BigInteger first = new BigInteger(1, range.network().getAddress());
    BigInteger after = first.add(BigInteger.ONE.shiftLeft(bytes * 8 - range.prefixLength()));
    for (BigInteger edge : List.of(first, after.subtract(BigInteger.ONE))) {
      assertThat(AddressClass.of(address(edge, bytes))).as(text).isNotEqualTo(AddressClass.PUBLIC);
    }
    for (BigInteger neighbour : List.of(first.subtract(BigInteger.ONE), after)) {
      InetAddress address = address(neighbour, bytes);
      boolean listed = false;
      for (String other : NOT_PUBLIC) {
        listed |= Cidr.parse(other).contains(address);
      }
      assertThat(AddressClass.of(address) != AddressClass.PUBLIC)
          .as("%s", address)
          .isEqualTo(listed);
    }
  }

  private static InetAddress address(BigInteger value, int length) throws Exception {
    byte[] bytes = new byte[length];
    for (int i = 0; i < length; i++) {
      bytes[length - 1 - i] = value.shiftRight(8 * i).byteValue();
    }
    return InetAddress.getByAddress(bytes);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "169.254.0.0",
        "169.254.255.255",
        "168.63.129.16",
        "100.100.100.200",
        "192.0.0.192",
        "fd00:ec2::254",
        "fd00:ec2::23",
        "fd20:ce::254",
        "fe80::",
        "febf::1",
        "0.0.0.0",
        "::",
        "224.0.0.1",
        "ff02::1",
        "64:ff9b::a9fe:a9fe",
        "64:ff9b:1::a9fe:a9fe",
        "::169.254.169.254",
        "2002:a00:1::",
        "2001::1"
      })
  void nothingOpens(String text) {
    assertThat(AddressClass.of(IpLiteral.parse(text))).isEqualTo(AddressClass.FORBIDDEN);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "127.0.0.1",
        "::1",
        "10.0.0.1",
        "100.100.100.201",
        "fd00:ec2::253",
        "64:ff9b::10.0.0.1"
      })
  void aRuleCanOpen(String text) {
    assertThat(AddressClass.of(IpLiteral.parse(text))).isEqualTo(AddressClass.PRIVATE);
  }

  @Test
  void mappedAnswerThatKeptItsSixteenBytesIsStillIpv4() throws Exception {
    InetAddress mapped =
        Inet6Address.getByAddress(
            null,
            new byte[] {0, 0, 0, 0, 0, 0, 0, 0, 0, 0, -1, -1, (byte) 169, (byte) 254, 0, 1},
            0);
    assertThat(AddressClass.of(mapped)).isEqualTo(AddressClass.FORBIDDEN);
    assertThat(Cidr.parse("169.254.0.0/16").contains(mapped)).isTrue();
  }
}
