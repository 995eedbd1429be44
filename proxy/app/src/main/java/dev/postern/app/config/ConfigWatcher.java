package dev.postern.app.config;

import com.google.common.collect.Maps;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.postern.control.live.ClientSettings;
import dev.postern.core.policy.FileStamp;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.yaml.YamlFile;
import dev.postern.core.yaml.YamlMap;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Follows the config file. Its clients apply at once. Its other sections are only compared with
 * those of the start, so no bad value in them holds back a client's removal. An unknown top-level
 * key does, since it may be a misspelt {@code clients}.
 */
public final class ConfigWatcher implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ConfigWatcher.class);
  private static final long POLL_MILLIS = 250;

  /** A file that is written in place may be half there, and so lack clients or their ranges. */
  private static final int IN_PLACE_POLLS = 8;

  private static final Set<String> LIVE_KEYS = Set.of("clients", "temporaryClients");

  private final Path file;
  private final Map<String, String> atStart;
  private final boolean hasOwnClients;
  private final Consumer<ClientSettings> apply;
  private final ScheduledExecutorService timer =
      Executors.newSingleThreadScheduledExecutor(new DefaultThreadFactory("config-watcher", true));
  private ClientSettings inForce;
  private FileStamp stamp;
  private int pollsToWait = 1;
  private volatile boolean failed;
  private volatile Set<String> needRestart = Set.of();

  public ConfigWatcher(Path file, Config config, Consumer<ClientSettings> apply)
      throws Misconfigured {
    this.file = file;
    this.apply = apply;
    inForce = config.clients();
    hasOwnClients = config.kubernetes() == null && config.sidecarTemplates() == null;
    stamp = FileStamp.of(file);
    atStart = outlines(YamlFile.read(file).root().map(ConfigLoader.KEYS));
    timer.scheduleWithFixedDelay(this::poll, POLL_MILLIS, POLL_MILLIS, TimeUnit.MILLISECONDS);
  }

  public boolean hasFailed() {
    return failed;
  }

  public boolean needsRestart() {
    return !needRestart.isEmpty();
  }

  @Override
  public void close() {
    timer.shutdown();
    if (!Uninterruptibles.awaitTerminationUninterruptibly(timer, 5, TimeUnit.SECONDS)) {
      LOG.warn("A reload of {} is still under way", file);
    }
  }

  private void poll() {
    FileStamp now = FileStamp.of(file);
    if (!now.equals(stamp)) {
      boolean renamed = !now.identity().equals(stamp.identity()) && !stamp.identity().isEmpty();
      pollsToWait = renamed ? 1 : IN_PLACE_POLLS;
      stamp = now;
    } else if (pollsToWait > 0 && --pollsToWait == 0 && !now.special()) {
      try {
        reload();
        failed = false;
      } catch (Misconfigured | RuntimeException e) {
        failed = true;
        String.valueOf(e.getMessage())
            .lines()
            .forEach(line -> LOG.error("Reload failed, keeping the last good clients: {}", line));
      }
    }
  }

  private void reload() throws Misconfigured {
    YamlFile yaml = YamlFile.read(file);
    YamlMap top = yaml.root().map(ConfigLoader.KEYS);
    top.require("version");
    ClientSettings read = ClientsSection.read(top);
    yaml.check();
    // Removing the last client must shut everyone out, and not let everyone in.
    ClientSettings settings =
        new ClientSettings(
            read.listed(), read.temporary(), read.openToAll() && inForce.openToAll());
    if (hasOwnClients && !settings.equals(inForce)) {
      inForce = settings;
      apply.accept(settings);
      LOG.info("Reloaded the clients");
    }
    Set<String> changed =
        new TreeSet<>(Maps.difference(atStart, outlines(top)).entriesDiffering().keySet());
    if (read.openToAll() != settings.openToAll()) {
      changed.add("serving every caller");
    }
    if (!changed.isEmpty() && !changed.equals(needRestart)) {
      LOG.warn("{}: a restart is needed for: {}", file, String.join(", ", changed));
    }
    needRestart = changed;
  }

  private static Map<String, String> outlines(YamlMap top) {
    return ConfigLoader.KEYS.stream()
        .filter(key -> !LIVE_KEYS.contains(key))
        .collect(Collectors.toMap(key -> key, key -> top.get(key).outline()));
  }
}
