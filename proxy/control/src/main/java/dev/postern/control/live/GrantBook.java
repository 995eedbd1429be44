package dev.postern.control.live;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.google.common.collect.LinkedHashMultimap;
import com.google.common.collect.SetMultimap;
import dev.postern.core.identity.Client;
import dev.postern.core.net.Authority;
import dev.postern.core.policy.Request;
import dev.postern.core.policy.Rule;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.consent.Grant;
import dev.postern.engine.consent.Grants;
import java.time.Instant;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The grants in force. A request meets only those of its own client, host and path. */
public final class GrantBook implements Grants {
  private static final String KIND = "grant";
  private static final int MAX_GRANTS = 100_000;

  /** The path under which grants are found that name several, or have a wildcard. */
  private static final String ANY_PATH = "";

  private record Place(String clientId, String host) {}

  private final class Live implements Grant {
    final Rule rule;
    final boolean stored;
    volatile GrantEntry entry;
    volatile boolean ended;

    Live(GrantEntry entry, boolean stored) throws Refused {
      this.stored = stored;
      this.entry = entry;
      rule = entry.rule();
    }

    @Override
    public String id() {
      return entry.id();
    }

    @Override
    public Rule rule() {
      return rule;
    }

    /** A use is saved before the request goes, so that no restart gives it back. */
    @Override
    public synchronized boolean tryUse() {
      Integer left = entry.uses();
      if (!isInForce() || !hasUses()) {
        return false;
      }
      if (left != null) {
        try {
          if (stored) {
            changes.store.put(KIND, id(), entry.withUses(left - 1));
          }
        } catch (ControlException e) {
          Changes.unattended(e);
          return false;
        }
        entry = entry.withUses(left - 1);
      }
      return true;
    }

    @Override
    public boolean isInForce() {
      return !ended && changes.now().isBefore(entry.expires());
    }

    synchronized int takeUses() {
      int left = requireNonNullElse(entry.uses(), 0);
      entry = entry.withUses(0);
      return left;
    }

    boolean hasUses() {
      return !Objects.equals(entry.uses(), 0);
    }

    /** Once this returns, no use can put the entry back in the store. */
    synchronized void end() {
      ended = true;
    }

    Place place() {
      return new Place(entry.clientId(), entry.host());
    }

    String path() {
      String only = entry.paths().size() == 1 ? entry.paths().get(0) : ANY_PATH;
      return only.contains("*") || only.contains("%") ? ANY_PATH : only;
    }
  }

  private final Changes changes;
  private final RecentRecords recent;
  private final @Nullable String commandFlags;
  private final Map<String, Live> byId = new LinkedHashMap<>();
  private final SetMultimap<String, Live> byClient = LinkedHashMultimap.create();
  private final Map<Place, Map<String, Set<Live>>> index = new ConcurrentHashMap<>();

  /** With {@code commandFlags}, a refusal tells the sandbox the command that would grant it. */
  public GrantBook(Changes changes, RecentRecords recent, @Nullable String commandFlags)
      throws Misconfigured {
    this.changes = changes;
    this.recent = recent;
    this.commandFlags = commandFlags;
    for (GrantEntry entry : changes.store.all(KIND, GrantEntry.class)) {
      try {
        admit(new Live(entry, true));
      } catch (Refused e) {
        throw new Misconfigured("the stored grant " + entry.id() + " is not valid: " + e.detail());
      }
    }
  }

  @Override
  public Stream<Grant> covering(Client client, Request request) {
    Map<String, Set<Live>> atHost =
        index.getOrDefault(new Place(client.id(), request.authority().toString()), Map.of());
    return Stream.of(request.path().raw(), ANY_PATH)
        .flatMap(path -> atHost.getOrDefault(path, Set.of()).stream())
        .filter(grant -> grant.hasUses() && grant.rule.selector().allows(request))
        .map(Grant.class::cast);
  }

  @Override
  public boolean reachHost(Client client, Authority target) {
    return index.containsKey(new Place(client.id(), target.toString()));
  }

  @Override
  public @Nullable String commandToGrant(String requestId) {
    return commandFlags == null
        ? null
        : "postern grant create --request " + requestId + " --for 10m" + commandFlags;
  }

  /** The grant that {@link #create} would make. */
  public GrantEntry draft(GrantDraft draft, Actor by) throws ControlException {
    RecentRecords.Found refusal = recent.find(draft.request());
    return draft.entry(refusal.client(), refusal.record(), changes.now(), by);
  }

  public synchronized GrantEntry create(GrantDraft draft, Actor by) throws ControlException {
    return add(draft(draft, by), by, true);
  }

  /** Puts a grant in force that is kept elsewhere, and so is not stored here. */
  public synchronized void adopt(GrantEntry entry) throws ControlException {
    if (byId.containsKey(entry.id())) {
      throw new ControlException(409, "an earlier grant of that id has yet to end");
    }
    add(entry, new Actor(entry.by(), null), false);
  }

  /** Of a counted grant; 0 once it has ended. */
  public synchronized int usesLeft(String id) {
    Live grant = byId.get(id);
    return grant == null ? 0 : requireNonNullElse(grant.entry.uses(), 0);
  }

  /** Leaves a counted grant no uses, and returns how many it had. Its open requests go on. */
  public synchronized int takeUses(String id) {
    Live grant = byId.get(id);
    return grant == null ? 0 : grant.takeUses();
  }

  private GrantEntry add(GrantEntry entry, Actor by, boolean stored) throws ControlException {
    if (byId.size() >= MAX_GRANTS) {
      throw new ControlException(429, "there are 100,000 grants already");
    }
    Live grant;
    try {
      grant = new Live(entry, stored);
    } catch (Refused malformed) {
      throw ControlException.invalid(malformed.detail());
    }
    Map<String, String> fields = new HashMap<>(fieldsOf(entry));
    fields.put("methods", entry.methods().isEmpty() ? "*" : String.join(",", entry.methods()));
    fields.put("paths", entry.paths().isEmpty() ? "/**" : String.join(" ", entry.paths()));
    fields.put("expires", entry.expires().toString());
    fields.put("request", entry.request());
    fields.compute("uses", (key, none) -> entry.uses() == null ? null : entry.uses().toString());
    changes.add(KIND, entry.id(), stored ? entry : null, "grant_created", by, fields);
    admit(grant);
    return entry;
  }

  /** Those with no use left are not listed, though they can be revoked to end open requests. */
  public synchronized List<GrantEntry> list() {
    return byId.values().stream().filter(Live::hasUses).map(grant -> grant.entry).toList();
  }

  public synchronized GrantEntry revoke(String id, Actor by) throws ControlException {
    Live grant = byId.get(id);
    if (grant == null) {
      throw ControlException.notFound("there is no grant " + id);
    }
    end(grant, "grant_revoked", by);
    return grant.entry;
  }

  /** Returns whether any has ended. */
  public synchronized boolean endExpired() {
    Instant now = changes.now();
    List<Live> expired =
        byId.values().stream().filter(grant -> !now.isBefore(grant.entry.expires())).toList();
    endAll(expired, "grant_expired", Actor.CLOCK);
    return !expired.isEmpty();
  }

  synchronized Set<String> clientIds() {
    return Set.copyOf(byClient.keySet());
  }

  /** So that a later client of the same name does not get them. */
  public synchronized void clientEnded(String clientId) {
    endAll(
        List.copyOf(byClient.get(clientId)), "grant_revoked", new Actor("its client's end", null));
  }

  private void endAll(List<Live> grants, String action, Actor by) {
    for (Live grant : grants) {
      try {
        end(grant, action, by);
      } catch (ControlException e) {
        Changes.unattended(e);
      }
    }
  }

  private void admit(Live grant) {
    byId.put(grant.id(), grant);
    byClient.put(grant.entry.clientId(), grant);
    index
        .computeIfAbsent(grant.place(), place -> new ConcurrentHashMap<>(2))
        .computeIfAbsent(grant.path(), path -> ConcurrentHashMap.newKeySet(1))
        .add(grant);
  }

  private void end(Live grant, String action, Actor by) throws ControlException {
    grant.end();
    byId.remove(grant.id());
    byClient.remove(grant.entry.clientId(), grant);
    Map<String, Set<Live>> atHost = requireNonNull(index.get(grant.place()));
    atHost.computeIfPresent(
        grant.path(), (path, all) -> all.remove(grant) && all.isEmpty() ? null : all);
    if (atHost.isEmpty()) {
      index.remove(grant.place());
    }
    changes.remove(KIND, grant.id(), action, by, fieldsOf(grant.entry));
  }

  private static Map<String, String> fieldsOf(GrantEntry entry) {
    return Map.of("client", entry.client(), "host", entry.host());
  }
}
