package dev.postern.engine.upstream;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.time.Duration;

/**
 * The routes whose origin has lately said {@code HTTP_1_1_REQUIRED}. It is static because a
 * client's next request may reach any event loop. A route has its client, so no sandbox can take
 * HTTP/2 away from another.
 */
final class Http1Routes {
  private static final Cache<Route, Boolean> ROUTES =
      Caffeine.newBuilder()
          .maximumSize(4096)
          .expireAfterWrite(Duration.ofHours(1))
          .executor(Runnable::run)
          .build();

  private Http1Routes() {}

  static void add(Route route) {
    ROUTES.put(route, true);
  }

  static boolean contains(Route route) {
    // Nearly always empty, so an ordinary request does not even hash its route.
    return ROUTES.estimatedSize() > 0 && ROUTES.getIfPresent(route) != null;
  }
}
