package dev.postern.engine.upstream;

import dev.postern.core.net.AddressClass;
import dev.postern.core.net.Authority;
import dev.postern.core.net.Cidr;
import dev.postern.core.net.PrivateAddresses;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import java.net.InetAddress;
import java.util.List;

/** Chooses where a request may connect. The dialler accepts nothing else. */
public final class AddressGuard {
  /** Names under these mean something else on each network. */
  private static final List<String> INNER_SUFFIXES =
      List.of(".internal", ".local", ".localdomain", ".home.arpa", ".svc");

  private final List<Cidr> denyRanges;
  private final OwnEndpoints own;

  public AddressGuard(List<Cidr> denyRanges, OwnEndpoints own) {
    this.denyRanges = denyRanges;
    this.own = own;
  }

  /** {@code answers} may be empty only for a name that is left to the upstream proxy. */
  public Vetted vet(Authority target, List<InetAddress> answers, List<Cidr> opened) throws Refused {
    if (own.includes(target)) {
      throw PrivateAddresses.forbidden(target);
    }
    check(target, answers, opened);
    UpstreamProxy upstreamProxy = own.upstreamProxy();
    if (upstreamProxy == null || upstreamProxy.noProxy().covers(target.host(), answers)) {
      return new VettedAddresses(answers);
    }
    String name = target.host().name();
    if (("." + name).endsWith(".localhost")) {
      check(target, List.of(InetAddress.getLoopbackAddress()), opened);
    } else if (answers.isEmpty()
        && (!name.contains(".") || INNER_SUFFIXES.stream().anyMatch(name::endsWith))) {
      throw new Refused(
          Reason.PRIVATE_ADDRESS,
          name + " is a name on an inner network, and has no address that could be checked.");
    }
    return new VettedName(answers, upstreamProxy, new VettedAddresses(upstreamProxy.addresses()));
  }

  /** One bad answer refuses the name, since a rebinding attack mixes good answers with bad. */
  private void check(Authority target, List<InetAddress> answers, List<Cidr> opened)
      throws Refused {
    for (InetAddress answer : answers) {
      InetAddress address = AddressClass.unwrap(answer);
      if (own.includes(target, address, AddressClass.of(address))) {
        throw PrivateAddresses.forbidden(target);
      }
      boolean privateHere =
          PrivateAddresses.isWithin(denyRanges, address) || own.isThisMachine(address);
      PrivateAddresses.check(target, address, privateHere, opened);
    }
  }
}
