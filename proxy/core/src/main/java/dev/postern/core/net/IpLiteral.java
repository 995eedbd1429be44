package dev.postern.core.net;

import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads and prints IP addresses. Unlike the JDK it takes no short, octal or zoned form. */
public final class IpLiteral {
  private static final int MAX_LENGTH = 45;

  private IpLiteral() {}

  /** The address, or null. Takes no brackets. An IPv4-mapped address comes back as IPv4. */
  public static @Nullable InetAddress parse(String text) {
    if (text.length() > MAX_LENGTH) {
      return null;
    }
    byte[] bytes = text.indexOf(':') < 0 ? ipv4(text) : ipv6(text);
    return bytes == null ? null : of(bytes);
  }

  /** Dotted decimal, or the RFC 5952 form without brackets. */
  public static String format(InetAddress address) {
    byte[] bytes = address.getAddress();
    if (bytes.length == 4) {
      return address.getHostAddress();
    }
    List<String> groups = new ArrayList<>(8);
    int gapStart = -1;
    int gapLength = 1;
    int run = 0;
    for (int i = 0; i < 8; i++) {
      int group = ((bytes[2 * i] & 0xff) << 8) | (bytes[2 * i + 1] & 0xff);
      groups.add(Integer.toHexString(group));
      run = group == 0 ? run + 1 : 0;
      if (run > gapLength) {
        gapLength = run;
        gapStart = i - run + 1;
      }
    }
    if (gapStart < 0) {
      return String.join(":", groups);
    }
    String head = String.join(":", groups.subList(0, gapStart));
    return head + "::" + String.join(":", groups.subList(gapStart + gapLength, 8));
  }

  static InetAddress of(byte[] bytes) {
    try {
      return InetAddress.getByAddress(bytes);
    } catch (UnknownHostException e) {
      throw new IllegalArgumentException("an address has 4 or 16 bytes", e);
    }
  }

  private static byte @Nullable [] ipv4(String text) {
    byte[] bytes = new byte[4];
    int from = 0;
    for (int i = 0; i < 4; i++) {
      int to = i == 3 ? text.length() : text.indexOf('.', from);
      int value = Digits.decimal(text, from, to);
      if (value < 0 || value > 255 || (to - from > 1 && text.charAt(from) == '0')) {
        return null;
      }
      bytes[i] = (byte) value;
      from = to + 1;
    }
    return bytes;
  }

  private static byte @Nullable [] ipv6(String text) {
    int gap = text.indexOf("::");
    if (gap < 0) {
      byte[] all = groups(text, true);
      return all != null && all.length == 16 ? all : null;
    }
    byte[] head = groups(text.substring(0, gap), false);
    byte[] tail = groups(text.substring(gap + 2), true);
    if (head == null || tail == null || head.length + tail.length > 14) {
      return null;
    }
    byte[] bytes = Arrays.copyOf(head, 16);
    System.arraycopy(tail, 0, bytes, 16 - tail.length, tail.length);
    return bytes;
  }

  private static byte @Nullable [] groups(String text, boolean mayEndInIpv4) {
    if (text.isEmpty()) {
      return new byte[0];
    }
    String[] parts = text.split(":", -1);
    byte[] bytes = new byte[parts.length * 2 + 2];
    for (int i = 0; i < parts.length; i++) {
      byte[] ipv4 = mayEndInIpv4 && i == parts.length - 1 ? ipv4(parts[i]) : null;
      if (ipv4 != null) {
        System.arraycopy(ipv4, 0, bytes, 2 * i, 4);
        return bytes;
      }
      int value = Digits.hex(parts[i], 0, parts[i].length());
      if (value < 0) {
        return null;
      }
      bytes[2 * i] = (byte) (value >> 8);
      bytes[2 * i + 1] = (byte) value;
    }
    return Arrays.copyOf(bytes, parts.length * 2);
  }
}
