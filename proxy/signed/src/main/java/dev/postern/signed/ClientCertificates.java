package dev.postern.signed;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.google.common.collect.Comparators;
import dev.postern.core.identity.ClientEntry;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.tls.ClientTrust;
import java.security.cert.CertificateParsingException;
import java.security.cert.X509Certificate;
import java.time.Instant;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Checks client certificates as X.509 SVIDs. That is done here, and not in the handshake, so that a
 * refusal has a record, and so that a change of the CAs reaches connections that are open.
 */
final class ClientCertificates {
  private static final Integer URI_NAME = 6;
  private static final int MAX_ID_LENGTH = 2048;

  /** A SPIFFE id that a trusted CA vouches for. */
  record Svid(String id, Instant expires) {}

  /** Exactly one of {@code svid} and {@code refusal} is null. */
  private record Verdict(ClientTrust under, @Nullable Svid svid, @Nullable Refused refusal) {}

  private final Supplier<@Nullable ClientTrust> trust;

  /** By a connection's own list, so a verdict goes when its connection does. */
  private final Cache<List<X509Certificate>, Verdict> verdicts =
      Caffeine.newBuilder().executor(Runnable::run).weakKeys().build();

  ClientCertificates(Supplier<@Nullable ClientTrust> trust) {
    this.trust = trust;
  }

  Svid verify(List<X509Certificate> chain) throws Refused {
    ClientTrust now = trust.get();
    if (now == null) {
      throw refusal("is not asked for");
    }
    Verdict verdict = verdicts.getIfPresent(chain);
    if (verdict == null || !verdict.under().equals(now)) {
      try {
        verdict = new Verdict(now, read(chain, now), null);
      } catch (Refused why) {
        verdict = new Verdict(now, null, why);
      }
      verdicts.put(chain, verdict);
    }
    if (verdict.svid() == null) {
      throw Objects.requireNonNull(verdict.refusal());
    }
    requireUnexpired(verdict.svid().expires());
    return verdict.svid();
  }

  /** The first entry whose pattern matches. */
  static Identity identify(Svid svid, List<ClientEntry> entries) throws Refused {
    for (ClientEntry entry : entries) {
      List<String> stars = entry.spiffe() == null ? null : entry.spiffe().match(svid.id());
      if (stars != null) {
        Map<String, String> variables = new HashMap<>();
        stars.forEach(star -> variables.put("spiffe." + (variables.size() + 1), star));
        return new Identity(entry, String.join("/", stars), svid.expires(), variables);
      }
    }
    throw refusal("has a SPIFFE id that is no client's");
  }

  void tidy() {
    verdicts.cleanUp();
  }

  private static Svid read(List<X509Certificate> chain, ClientTrust trust) throws Refused {
    Instant expires =
        Collections.min(chain.stream().map(one -> one.getNotAfter().toInstant()).toList());
    requireUnexpired(expires);
    Instant caEnd = trust.trustedUntil(chain).orElse(null);
    if (caEnd == null) {
      throw refusal("is not valid yet, is not for a client, or is not from a valid CA in clientCa");
    }
    if (chain.get(0).getBasicConstraints() >= 0) {
      throw refusal("is a CA's");
    }
    try {
      Collection<List<?>> names = chain.get(0).getSubjectAlternativeNames();
      List<?> only = names != null && names.size() == 1 ? names.iterator().next() : null;
      if (only != null
          && URI_NAME.equals(only.get(0))
          && only.get(1) instanceof String id
          && id.length() <= MAX_ID_LENGTH) {
        return new Svid(id, Comparators.min(expires, caEnd));
      }
    } catch (CertificateParsingException e) {
      throw refusal("has names that cannot be read");
    }
    throw refusal("must have exactly one name, a SPIFFE id");
  }

  private static void requireUnexpired(Instant expires) throws Refused {
    if (!Instant.now().isBefore(expires)) {
      throw refusal("has expired");
    }
  }

  private static Refused refusal(String predicate) {
    return new Refused(Reason.UNKNOWN_CLIENT, "The client certificate " + predicate + ".");
  }
}
