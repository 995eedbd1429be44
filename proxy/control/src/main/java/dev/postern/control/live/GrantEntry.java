package dev.postern.control.live;

import dev.postern.core.net.PathPattern;
import dev.postern.core.policy.HostPattern;
import dev.postern.core.policy.Rule;
import dev.postern.core.policy.Selector;
import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.Location;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A grant, as it is stored and listed.
 *
 * @param host with its port
 * @param methods empty for all
 * @param paths patterns; empty for all
 * @param uses how many are left; null for any number
 * @param request the refusal that it was made from
 */
public record GrantEntry(
    String id,
    String client,
    String clientId,
    String host,
    List<String> methods,
    List<String> paths,
    Instant expires,
    @Nullable Integer uses,
    String by,
    String request) {

  public GrantEntry withUses(int left) {
    return new GrantEntry(id, client, clientId, host, methods, paths, expires, left, by, request);
  }

  Rule rule() throws Refused {
    List<PathPattern> patterns = new ArrayList<>();
    for (String path : paths) {
      patterns.add(PathPattern.parse(path));
    }
    String name = "grant " + id;
    return Rule.plain(
        name, new Location(name, 0), new Selector(HostPattern.parse(host), methods, patterns));
  }
}
