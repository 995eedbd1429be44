package dev.postern.core.net;

import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import java.net.InetAddress;
import java.util.List;

/** Refuses an address that is not public, unless the rule's {@code private} opens it. */
public final class PrivateAddresses {
  private PrivateAddresses() {}

  /**
   * Judges one address that the target resolved to.
   *
   * @param privateHere whether this proxy treats the address as private, whatever its class
   * @param opened the rule's {@code private} ranges
   */
  public static void check(
      Authority target, InetAddress answer, boolean privateHere, List<Cidr> opened) throws Refused {
    InetAddress address = AddressClass.unwrap(answer);
    AddressClass kind = AddressClass.of(address);
    if (kind == AddressClass.FORBIDDEN) {
      throw forbidden(target);
    }
    if ((kind == AddressClass.PRIVATE || privateHere) && !isWithin(opened, address)) {
      throw new Refused(
          Reason.PRIVATE_ADDRESS,
          target.host() + " leads to a private address, which its rule does not open.");
    }
  }

  public static Refused forbidden(Authority target) {
    return new Refused(
        Reason.PRIVATE_ADDRESS, target + " leads to an address that no rule can open.");
  }

  public static boolean isWithin(List<Cidr> ranges, InetAddress address) {
    for (Cidr range : ranges) {
      if (range.contains(address)) {
        return true;
      }
    }
    return false;
  }
}
