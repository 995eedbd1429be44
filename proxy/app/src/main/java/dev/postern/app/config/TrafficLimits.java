package dev.postern.app.config;

import static dev.postern.core.net.Limits.DEFAULTS;
import static java.util.Objects.requireNonNullElse;

import dev.postern.core.net.Descriptors;
import dev.postern.core.yaml.YamlMap;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The limits on connections and requests, lowered to what the file descriptors allow. */
final class TrafficLimits {
  final int connections;
  final int connectionsPerClient;
  final int requests;
  final int requestsPerClient;

  /** A message for each lowered limit that is configured or that applies per client. */
  final List<String> lowered = new ArrayList<>();

  private final YamlMap section;

  TrafficLimits(YamlMap section, Descriptors descriptors) {
    this.section = section;
    int room = descriptors.forTraffic();
    Integer askedConnections = asked("maxConnections");
    Integer askedRequests = asked("maxRequests");
    int wantedConnections = requireNonNullElse(askedConnections, DEFAULTS.maxConnections());
    int wantedRequests = requireNonNullElse(askedRequests, DEFAULTS.maxRequests());
    // Connections and requests each get half of the descriptors, plus any that the other leaves.
    // If only one of the two limits is configured, that one gets three quarters.
    int forRequests =
        (askedConnections == null) == (askedRequests == null)
            ? room / 2
            : askedRequests == null ? room / 4 : room - room / 4;
    requests = Math.min(wantedRequests, Math.max(forRequests, room - wantedConnections));
    connections = Math.min(wantedConnections, room - requests);
    note("maxConnections", askedConnections, connections);
    note("maxRequests", askedRequests, requests);
    connectionsPerClient =
        perClient(
            "maxConnectionsPerClient",
            DEFAULTS.maxConnectionsPerClient(),
            connections,
            wantedConnections);
    requestsPerClient =
        perClient(
            "maxRequestsPerClient", DEFAULTS.maxRequestsPerClient(), requests, wantedRequests);
  }

  /** Where the total was lowered, a quarter of the total is kept for the other clients. */
  private int perClient(String key, int otherwise, int total, int wantedTotal) {
    Integer asked = asked(key);
    int wanted = requireNonNullElse(asked, otherwise);
    boolean stands = total == wantedTotal || (asked != null && asked < total);
    int granted = stands ? wanted : Math.min(wanted, total - total / 4);
    note(key, wanted, granted);
    return granted;
  }

  private @Nullable Integer asked(String key) {
    return LimitsSection.count(section.get(key));
  }

  private void note(String key, @Nullable Integer wanted, int granted) {
    if (wanted != null && granted < wanted) {
      lowered.add(key + " is " + granted + ", not " + wanted);
    }
  }
}
