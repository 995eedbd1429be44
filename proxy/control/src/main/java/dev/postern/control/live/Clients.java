package dev.postern.control.live;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.Sets;
import dev.postern.core.identity.Account;
import dev.postern.core.identity.Client;
import dev.postern.core.identity.ClientAuthenticator;
import dev.postern.core.identity.ClientEntry;
import dev.postern.core.identity.ConfiguredClients;
import dev.postern.core.identity.Evidence;
import dev.postern.core.identity.Terms;
import dev.postern.core.net.Sha256;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import java.net.InetAddress;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Tells who is calling, among the config's clients and the temporary ones. */
public final class Clients implements ClientAuthenticator {
  private static final String KIND = "client";
  private static final int MAX_CLIENTS = 100_000;

  /** It may stand in a Vault path. */
  private static final Pattern NAME = Pattern.compile("[A-Za-z0-9][\\w.-]{0,62}");

  /** Only its password's hash is kept. */
  record Entry(String name, String policy, String passwordSha256, Instant expires, String by) {}

  /** {@code password} is there only in the answer that creates the client. */
  public record View(
      String id,
      String name,
      @Nullable String password,
      String policy,
      Instant expires,
      String by) {}

  private record Listed(
      ClientSettings settings,
      Set<String> names,
      List<ClientEntry> signed,
      ConfiguredClients callers) {
    Listed(ClientSettings settings) {
      this(
          settings,
          settings.listed().stream().map(ClientEntry::name).collect(Collectors.toSet()),
          settings.listed().stream().filter(ClientEntry::isSigned).toList(),
          new ConfiguredClients(settings.listed()));
    }
  }

  private final Changes changes;
  private final Predicate<String> policyIsLoaded;
  private final Consumer<String> onEnd;
  private final Map<String, Entry> byName = new LinkedHashMap<>();
  private final Map<String, Entry> byPassword = new ConcurrentHashMap<>();
  private volatile Listed listed;

  /** {@code onEnd} gets the name of each client that can call no longer. */
  public Clients(
      ClientSettings settings,
      Changes changes,
      Predicate<String> policyIsLoaded,
      Consumer<String> onEnd)
      throws Misconfigured {
    this.changes = changes;
    this.policyIsLoaded = policyIsLoaded;
    this.onEnd = onEnd;
    listed = new Listed(settings);
    changes.store.all(KIND, Entry.class).forEach(this::admit);
  }

  @Override
  public CompletableFuture<Client> authenticate(Evidence evidence) {
    InetAddress source = evidence.source();
    String password = evidence.password();
    Listed now = listed;
    ClientSettings settings = now.settings();
    if (settings.temporary() != null && password != null) {
      Entry entry = byPassword.get(Sha256.hex(password.getBytes(UTF_8)));
      if (entry != null && works(entry, now) && changes.now().isBefore(entry.expires())) {
        Terms terms = new Terms(new Account(null, entry.name()), settings.temporary().namesBySni());
        return CompletableFuture.completedFuture(
            Client.named(entry.name(), source, entry.policy()).under(terms));
      }
    }
    CompletableFuture<Client> caller =
        settings.listed().isEmpty() && !settings.openToAll()
            ? CompletableFuture.failedFuture(
                new Refused(Reason.UNKNOWN_CLIENT, "The proxy has no clients."))
            : now.callers().authenticate(evidence);
    if (settings.temporary() == null || !caller.isCompletedExceptionally()) {
      return caller;
    }
    String why =
        password == null ? "A proxy password is required." : "The proxy password was not accepted.";
    return CompletableFuture.failedFuture(new Refused(Reason.UNKNOWN_CLIENT, 407, why));
  }

  /** The entries that are for certificates and tokens, which this class does not admit. */
  public List<ClientEntry> signed() {
    return listed.signed();
  }

  public synchronized View create(
      String policy, Duration ttl, @Nullable String wantedName, Actor by) throws ControlException {
    String name = requireNonNullElse(wantedName, "tmp-" + Changes.randomHex(6));
    checkAllowed(policy, ttl);
    if (!NAME.matcher(name).matches()) {
      throw ControlException.invalid(
          "a name is up to 63 letters, digits, dots, hyphens and underscores");
    }
    if (byName.containsKey(name) || listed.names().contains(name)) {
      throw new ControlException(409, "there is a client named " + name + " already");
    }
    if (byName.size() >= MAX_CLIENTS) {
      throw new ControlException(429, "there are 100,000 temporary clients already");
    }
    String password = Changes.randomHex(24);
    Entry entry =
        new Entry(
            name,
            policy,
            Sha256.hex(password.getBytes(UTF_8)),
            changes.now().plus(ttl),
            by.toString());
    changes.add(
        KIND,
        name,
        entry,
        "client_created",
        by,
        Map.of("client", name, "policy", policy, "expires", entry.expires().toString()));
    admit(entry);
    return view(entry, password);
  }

  public synchronized List<View> list() {
    return byName.values().stream().map(entry -> view(entry, null)).toList();
  }

  public synchronized View revoke(String name, Actor by) throws ControlException {
    Entry entry = byName.get(name);
    if (entry == null) {
      throw ControlException.notFound(
          listed.names().contains(name)
              ? name + " is a client of the config file; remove it there"
              : "there is no temporary client " + name);
    }
    end(entry, "client_revoked", by);
    return view(entry, null);
  }

  /** Returns whether any has ended. */
  public synchronized boolean endExpired() {
    Instant now = changes.now();
    List<Entry> expired =
        byName.values().stream().filter(entry -> !now.isBefore(entry.expires())).toList();
    for (Entry entry : expired) {
      try {
        end(entry, "client_expired", Actor.CLOCK);
      } catch (ControlException e) {
        Changes.unattended(e);
      }
    }
    return !expired.isEmpty();
  }

  /** A temporary client that the settings no longer allow is refused, but kept until it expires. */
  synchronized void reload(ClientSettings settings) {
    Listed before = listed;
    Listed now = new Listed(settings);
    listed = now;
    Set<String> gone = new TreeSet<>(Sets.difference(before.names(), now.names()));
    byName.values().stream()
        .filter(entry -> works(entry, before) && !works(entry, now))
        .forEach(entry -> gone.add(entry.name()));
    changes.record(
        "clients_reloaded",
        null,
        Actor.CONFIG,
        Map.of(
            "added", String.join(",", new TreeSet<>(Sets.difference(now.names(), before.names()))),
            "removed", String.join(",", gone)));
    gone.forEach(onEnd);
  }

  /** In Kubernetes, and with no clients in the config, callers are not listed here. */
  synchronized boolean isGone(String name) {
    return !listed.settings().openToAll()
        && !listed.names().contains(name)
        && listed.signed().stream()
            .noneMatch(entry -> entry.name().equals(ClientEntry.nameOf(name)))
        && !byName.containsKey(name);
  }

  private void checkAllowed(String policy, Duration ttl) throws ControlException {
    ClientSettings.Temporary allowed = listed.settings().temporary();
    if (allowed == null) {
      throw ControlException.invalid(
          "this proxy has no temporary clients (add temporaryClients to the config of postern run)");
    }
    if (!policyIsLoaded.test(policy)) {
      throw ControlException.invalid("no policy named " + policy + " is loaded");
    }
    if (!allowed.policies().matches(policy)) {
      throw ControlException.invalid(
          "temporaryClients does not allow the policy %s, only %s"
              .formatted(policy, allowed.policies()));
    }
    if (ttl.compareTo(allowed.maxTtl()) > 0) {
      throw ControlException.invalid(
          "the ttl is longer than temporaryClients.maxTtl, "
              + allowed.maxTtl().toString().substring(2).toLowerCase(Locale.ROOT));
    }
  }

  private static boolean works(Entry entry, Listed under) {
    return under.settings().permits(entry.policy()) && !under.names().contains(entry.name());
  }

  private void admit(Entry entry) {
    byName.put(entry.name(), entry);
    byPassword.put(entry.passwordSha256(), entry);
  }

  private void end(Entry entry, String action, Actor by) throws ControlException {
    byName.remove(entry.name());
    byPassword.remove(entry.passwordSha256());
    onEnd.accept(entry.name());
    changes.remove(KIND, entry.name(), action, by, Map.of("client", entry.name()));
  }

  private static View view(Entry entry, @Nullable String password) {
    return new View(
        entry.name(), entry.name(), password, entry.policy(), entry.expires(), entry.by());
  }
}
