package dev.postern.engine.inspect;

import dev.postern.core.identity.Client;
import dev.postern.core.operation.Operation;
import dev.postern.core.policy.Decision;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.audit.RequestRecord;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.quota.RequestPermit;
import java.util.List;

/**
 * What an inspector may know of a request, and ask about it. An inspector reads; the policy
 * decides.
 */
public interface InspectedRequest {
  RequestHead head();

  Client client();

  /** As it stands now: a reload may replace it. */
  Decision decision();

  RequestRecord record();

  RequestPermit permit();

  /** Records the operations, and refuses unless the policy allows them all. */
  void authorize(List<Operation> operations) throws Refused;

  /** Whether an override of the method could change the decision. */
  boolean methodMatters();

  /** Refuses unless the policy allows the request under this method too. */
  void authorizeOverride(String method) throws Refused;

  /** Whether the origin may have seen the request. */
  boolean hasGoneOut();

  /** The action runs before the record is written. */
  void onClose(Runnable action);
}
