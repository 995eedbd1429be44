package dev.postern.vault;

import dev.postern.engine.secret.MonotonicClock;
import dev.postern.engine.secret.RetrySchedule;
import dev.postern.engine.secret.Secret;
import dev.postern.engine.secret.SecretUnavailable;
import dev.postern.vault.VaultApi.Answer;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The one login that every call shares. Postern logs in at first use, but keeps a token that it was
 * given alive from the start. The methods block.
 */
final class VaultLogin {
  private static final long TRIAL_INTERVAL = MonotonicClock.MINUTE;

  interface Call {
    Answer with(@Nullable Secret token) throws SecretUnavailable;
  }

  record Reply(Answer answer, VaultToken token) {}

  private final VaultTokens tokens;
  private final MonotonicClock time;
  private final Consumer<String> log;
  private final List<VaultToken> obtained = new CopyOnWriteArrayList<>();
  private volatile @Nullable VaultToken token;
  private volatile boolean stopping;

  // Guards what follows, and every change of token. A call with a live token does not take it.
  private final ReentrantLock lock = new ReentrantLock();
  private final RetrySchedule retries = new RetrySchedule();
  // Separate, so that a Vault that was down at the start does not hold back the first request.
  private final RetrySchedule firstLookup = new RetrySchedule();
  private SecretUnavailable.Kind lastFailure = SecretUnavailable.Kind.OUTAGE;
  private long nextTrial;
  private @Nullable VaultToken warnedOf;

  VaultLogin(VaultTokens tokens, MonotonicClock time, Consumer<String> log) {
    this.tokens = tokens;
    this.time = time;
    this.log = log;
  }

  /** A 403 that comes back from here is about the path, or about a token that has no successor. */
  Reply call(Call call) throws SecretUnavailable {
    Reply reply = attempt(call, current());
    if (reply.answer().status() != 403) {
      return reply;
    }
    VaultToken used = reply.token();
    acquire();
    try {
      if (used.equals(token)) {
        if (tokens.isRevoked(used)) {
          used.end();
        } else if (tokens.isOutdated(used)) {
          replace();
        } else {
          return trial(call, reply);
        }
      }
    } finally {
      lock.unlock();
    }
    return attempt(call, current());
  }

  /** Renews or replaces the token if that is due. */
  void keepAlive() throws SecretUnavailable {
    acquire();
    try {
      VaultToken held = token;
      if (held != null && retries.allows(time.now())) {
        keepAlive(held);
      } else if (held == null && tokens.isGiven() && firstLookup.allows(time.now())) {
        lookUpGivenToken();
      }
    } finally {
      lock.unlock();
    }
  }

  private void keepAlive(VaultToken held) {
    try {
      if (tokens.isOutdated(held)) {
        adopt(obtain());
      } else if (time.now() >= held.life().renewAt()) {
        boolean renewable = held.life().renewable() && isLive(held);
        if (!renewable || !tokens.renew(held)) {
          adopt(obtain());
          warnIfLast(held);
        }
      }
      retries.succeeded();
    } catch (SecretUnavailable e) {
      lastFailure = e.kind();
      if (retries.failed(time.now(), e.why())) {
        log.accept("The Vault login could not be renewed: " + e.why());
      }
    }
  }

  private void lookUpGivenToken() {
    try {
      adopt(obtain());
    } catch (SecretUnavailable e) {
      if (!firstLookup.isFailing()) {
        log.accept("The Vault token cannot be renewed yet: " + e.why());
      }
      firstLookup.failed(time.now(), e.why());
    }
  }

  private void warnIfLast(VaultToken held) {
    long endsAt = held.life().endsAt();
    if (held.equals(token)
        && !held.isAutoAuth()
        && !held.equals(warnedOf)
        && endsAt != MonotonicClock.NEVER) {
      warnedOf = held;
      log.accept(
          "The Vault token ends in %d s and cannot be renewed further; Postern needs another by then"
              .formatted((endsAt - time.now()) / MonotonicClock.SECOND));
    }
  }

  /** Revokes the tokens that Postern made, which ends whatever leases they still hold. */
  void logOut() throws SecretUnavailable {
    stopping = true;
    for (VaultToken own : obtained) {
      if (isLive(own)) {
        tokens.revoke(own);
      }
    }
  }

  /** The token for one call, which is counted against its uses. */
  private VaultToken current() throws SecretUnavailable {
    VaultToken held = token;
    if (held != null && isLive(held) && held.takeUse()) {
      return held;
    }
    acquire();
    try {
      held = token;
      if (held != null && isLive(held) && held.takeUse()) {
        return held;
      }
      VaultToken fresh = replace();
      if (!fresh.takeUse()) {
        throw usedUp();
      }
      return fresh;
    } finally {
      lock.unlock();
    }
  }

  /**
   * The token seems good, but its role may have gained a policy since. A new token is kept only if
   * it does better: otherwise one forbidden path would replace every client's leases.
   */
  private Reply trial(Call call, Reply refused) throws SecretUnavailable {
    if (!tokens.logsIn() || stopping || time.now() < nextTrial) {
      return refused;
    }
    nextTrial = time.now() + TRIAL_INTERVAL;
    VaultToken fresh;
    try {
      fresh = obtain();
    } catch (SecretUnavailable e) {
      if (refused.token().isInspectable()) {
        // Vault has just vouched for the token, so its refusal stands.
        return refused;
      }
      throw e;
    }
    // A cache in front of Vault can answer a login with the token in use, which must not be
    // revoked.
    if (fresh.isSameAs(refused.token()) || !fresh.takeUse()) {
      return refused;
    }
    try {
      Reply reply = attempt(call, fresh);
      if (reply.answer().status() != 403 && !reply.answer().isOutage()) {
        adopt(fresh);
      }
      return reply;
    } finally {
      if (!fresh.equals(token)) {
        tokens.revoke(fresh);
      }
    }
  }

  private VaultToken replace() throws SecretUnavailable {
    if (stopping) {
      throw new SecretUnavailable("Postern is stopping");
    }
    if (!retries.allows(time.now())) {
      throw new SecretUnavailable(lastFailure, retries.lastCause());
    }
    try {
      VaultToken fresh = adopt(obtain());
      retries.succeeded();
      return fresh;
    } catch (SecretUnavailable e) {
      lastFailure = e.kind();
      retries.failed(time.now(), e.why());
      throw e;
    }
  }

  private VaultToken obtain() throws SecretUnavailable {
    VaultToken held = token;
    // A given token is looked up again, which is one more use of it.
    if (held != null && !tokens.logsIn() && !tokens.isOutdated(held) && !held.takeUse()) {
      throw usedUp();
    }
    VaultToken fresh = tokens.obtain();
    if (tokens.logsIn()) {
      obtained.removeIf(own -> !isLive(own));
      obtained.add(fresh);
    }
    return fresh;
  }

  private VaultToken adopt(VaultToken fresh) {
    VaultToken old = token;
    if (old != null && old.isSameAs(fresh)) {
      if (old.isInspectable() == fresh.isInspectable()) {
        old.live(fresh.life());
        return old;
      }
      if (old.isInspectable()) {
        old.end();
      }
    }

    token = fresh;
    if (old != null) {
      old.supersede();
    }
    return fresh;
  }

  private static SecretUnavailable usedUp() {
    return new SecretUnavailable("the Vault token has used up its num_uses; Postern needs another");
  }

  private boolean isLive(VaultToken held) {
    return time.now() < held.life().endsAt();
  }

  private static Reply attempt(Call call, VaultToken token) throws SecretUnavailable {
    return new Reply(call.with(token.value()), token);
  }

  private void acquire() throws SecretUnavailable {
    try {
      lock.lockInterruptibly();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new SecretUnavailable("the login to Vault did not finish in time");
    }
  }
}
