package dev.postern.app.fuzz;

import static dev.postern.app.fuzz.Oracle.check;
import static dev.postern.app.fuzz.Oracle.orNull;
import static dev.postern.app.fuzz.Oracle.same;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.net.Authority;
import dev.postern.core.net.Host;
import dev.postern.core.policy.HostPattern;
import dev.postern.core.refusal.Refused;
import io.netty.util.NetUtil;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.regex.Pattern;

/** Input: a host, an authority or the host of a rule. */
public final class HostTarget {

  private static final Pattern NAME = Pattern.compile("[a-z0-9_-]{1,63}(\\.[a-z0-9_-]{1,63})*");

  private HostTarget() {}

  public static void fuzzerTestOneInput(byte[] input) throws Refused, UnknownHostException {
    String text = new String(input, UTF_8);
    Host host = orNull(() -> Host.parse(text));
    if (host != null) {
      canonical(host, text);
    }
    Authority authority = orNull(() -> Authority.parse(text, 443));
    if (authority != null) {
      same(Authority.parse(authority.toString(), 0), authority, "an authority reads back");
    }
    HostPattern pattern = orNull(() -> HostPattern.parse(text));
    if (pattern != null) {
      same(HostPattern.parse(pattern.toString()), pattern, "a pattern reads back");
      check(pattern.covers(pattern), "a pattern covers itself");
    }
  }

  private static void canonical(Host host, String text) throws Refused, UnknownHostException {
    Host again = Host.parse(host.toString());
    same(again, host, "a host reads back");
    same(again.address(), host.address(), "its address reads back");
    if (host.address() == null) {
      check(NAME.matcher(host.name()).matches(), "a name is plain labels");
      check(!NetUtil.isValidIpV4Address(host.name()), "a name is no address");
    } else {
      // In brackets the JDK takes only a literal, and asks no resolver.
      String bare = text.replaceAll("[\\[\\]]", "");
      String literal = bare.contains(":") ? "[" + bare + "]" : "[::ffff:" + bare + "]";
      same(host.address(), InetAddress.getByName(literal), "the JDK reads the same address");
    }
  }
}
