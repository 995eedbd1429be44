package dev.postern.core.net;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.core.refusal.Refused;
import java.math.BigInteger;
import java.net.InetAddress;
import java.util.List;
import java.util.Locale;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

class ParsingPropertiesTest {
  private static final String SEED = "3128";

  private static Arbitrary<String> joined(String... pieces) {
    return Arbitraries.of(pieces).list().ofMaxSize(7).map(list -> String.join("", list));
  }

  @Provide
  Arbitrary<String> hostText() {
    return joined(
        "a", "Z", "ü", "。", ".", "-", "0", "1", "0x", "::", ":", "[", "]", "%", "１", "1.2.3.4");
  }

  @Provide
  Arbitrary<String> pathText() {
    return joined(
        "/", "a", "B", ".", ".txt", "%2f", "%252F", ";", "%3b", "\\", "%5c", "%3f", "%20", "%",
        "%c3%a9", "%ff");
  }

  @Provide
  Arbitrary<String> dot() {
    return Arbitraries.of(
        ".",
        "%2e",
        "%2E",
        "%252e",
        "%25%32%65",
        "%c0%ae",
        "%e0%80%ae",
        "%ef%bc%8e",
        "%u002e",
        "%25u002e");
  }

  @Provide
  Arbitrary<String> slash() {
    return Arbitraries.of("/", "\\", "%2f", "%5C", "%252f", "%c0%af", "%ef%bc%8f");
  }

  @Property(seed = SEED)
  void hostIsRefusedOrCanonical(@ForAll("hostText") String text) throws Refused {
    Host host;
    try {
      host = Host.parse(text);
    } catch (Refused e) {
      assertThat(e.status()).isEqualTo(400);
      return;
    }
    assertThat(host.name()).matches("[a-z0-9_.:-]+").doesNotEndWith(".");
    assertThat(Host.parse(host.toString().toUpperCase(Locale.ROOT))).isEqualTo(host);
    assertThat(Authority.parse(host + ":81", 0)).isEqualTo(new Authority(host, 81));
  }

  @Property(seed = SEED)
  void addressAsOneNumberIsRefused(@ForAll int address) {
    for (String text :
        List.of(
            Integer.toUnsignedString(address),
            "0x" + Integer.toHexString(address),
            "0" + Integer.toOctalString(address))) {
      assertThatThrownBy(() -> Host.parse(text)).isInstanceOf(Refused.class);
    }
  }

  @Property(seed = SEED)
  void addressesSurvivePrinting(@ForAll @Size(16) byte[] bytes, @ForAll byte zeroGroups)
      throws Exception {
    for (int i = 0; i < 16; i++) {
      bytes[i] = (zeroGroups >> (i / 2) & 1) == 1 ? 0 : bytes[i];
    }
    InetAddress address = InetAddress.getByAddress(bytes);
    assertThat(IpLiteral.parse(IpLiteral.format(address))).isEqualTo(address);
    assertThat(IpLiteral.parse(address.getHostAddress())).isEqualTo(address);
  }

  @Property(seed = SEED)
  void wrappedAddressIsJudgedByItsInside(@ForAll @Size(4) byte[] bytes) throws Exception {
    InetAddress inside = InetAddress.getByAddress(bytes);
    for (String prefix : List.of("::ffff:", "64:ff9b::")) {
      assertThat(AddressClass.of(IpLiteral.parse(prefix + inside.getHostAddress())))
          .isEqualTo(AddressClass.of(inside));
    }
  }

  @Property(seed = SEED)
  void rangeAgreesWithArithmetic(
      @ForAll @Size(4) byte[] a, @ForAll @Size(4) byte[] b, @ForAll @IntRange(max = 32) int length)
      throws Exception {
    boolean samePrefix = new BigInteger(1, a).xor(new BigInteger(1, b)).bitLength() <= 32 - length;
    assertThat(new Cidr(InetAddress.getByAddress(a), length).contains(InetAddress.getByAddress(b)))
        .isEqualTo(samePrefix);
  }

  @Property(seed = SEED)
  void dotSegmentIsFoundInEverySpelling(
      @ForAll("slash") String before,
      @ForAll("dot") String first,
      @ForAll("dot") String second,
      @ForAll("slash") String after) {
    for (String end : List.of("", after + "b", ";x" + after, "%3bx", "%20" + after, "?q")) {
      try {
        RequestPath path = RequestPath.parse("/a" + before + first + second + end);
        assertThat(path.hasDotSegments()).isTrue();
        assertThat(PathPattern.parse("/a/**").matchesEveryReading(path)).isFalse();
      } catch (Refused e) {
        assertThat(e.detail()).containsAnyOf("overlong", "%u");
      }
    }
  }

  @Property(seed = SEED)
  void suffixNeitherEscapesADenyNorDeepensAnAllow(@ForAll("pathText") String suffix)
      throws Refused {
    RequestPath path;
    try {
      path = RequestPath.parse("/files/" + suffix + "?q=/../%");
    } catch (Refused e) {
      assertThat(suffix).containsAnyOf(".", "%");
      return;
    }
    assertThat(path.raw()).isEqualTo("/files/" + suffix);
    assertThat(PathPattern.parse("/files/**").matchesAnyReading(path)).isTrue();
    assertThat(PathPattern.parse("/files/**").matchesEveryReading(path) || path.hasDotSegments())
        .isTrue();
    if (PathPattern.parse("/files/*").matchesEveryReading(path)) {
      assertThat(suffix).isNotEmpty().doesNotContain("/", "%2f", "%252F", "\\", "%5c");
    }
  }
}
