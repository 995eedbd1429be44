package dev.postern.core.policy;

import static java.nio.file.StandardWatchEventKinds.ENTRY_CREATE;
import static java.nio.file.StandardWatchEventKinds.ENTRY_DELETE;
import static java.nio.file.StandardWatchEventKinds.ENTRY_MODIFY;

import java.io.IOException;
import java.nio.file.Path;
import java.nio.file.WatchEvent;
import java.nio.file.WatchKey;
import java.nio.file.WatchService;
import java.util.HashSet;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Tracks which policy files were written in place. Git and many editors create a file and then fill
 * it, and only the folder's events distinguish that from the rename of a finished file.
 *
 * <p>A single policy file may share a folder with the audit log, whose writes would flood the
 * watch. So there only creations and deletions are watched, and a file that was deleted and created
 * again counts as written in place.
 */
final class InPlaceWrites implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(InPlaceWrites.class);

  private final Path folder;
  private final boolean isFolder;
  private final Set<Path> deleted = new HashSet<>();
  private final Set<Path> written = new HashSet<>();
  private @Nullable WatchService service;
  private @Nullable WatchKey key;
  private boolean missedEvents;

  InPlaceWrites(Path path, boolean isFolder) {
    folder = isFolder ? path : path.toAbsolutePath().resolveSibling(".");
    this.isFolder = isFolder;
  }

  /**
   * Takes in the events since the last call. Beside a single file, only {@code followed} names
   * count.
   */
  void update(Predicate<Path> followed) {
    if (key == null || !key.isValid()) {
      missedEvents = true;
      watch();
      return;
    }
    for (WatchEvent<?> event : key.pollEvents()) {
      if (!(event.context() instanceof Path name)) {
        missedEvents = true;
      } else if (isFolder) {
        note(name, event.kind().equals(ENTRY_MODIFY));
      } else if (followed.test(name)) {
        note(name, deleted.remove(name));
        if (event.kind().equals(ENTRY_DELETE)) {
          deleted.add(name);
        }
      }
    }
  }

  private void note(Path name, boolean inPlace) {
    if (inPlace) {
      written.add(name);
    } else {
      written.remove(name);
    }
  }

  /** Whether the file was written in place. True if events were missed. */
  boolean includes(Path file) {
    return missedEvents || written.contains(file.getFileName());
  }

  /** Called when no file has a pending edit, after which missed events cannot matter. */
  void allSettled() {
    missedEvents = key == null || !key.isValid();
  }

  private void watch() {
    try {
      if (service == null) {
        service = folder.getFileSystem().newWatchService();
      }
      key =
          isFolder
              ? folder.register(service, ENTRY_CREATE, ENTRY_DELETE, ENTRY_MODIFY)
              : folder.register(service, ENTRY_CREATE, ENTRY_DELETE);
    } catch (IOException e) {
      LOG.debug("No events of {}, so every edit counts as one in place: {}", folder, e.toString());
    }
  }

  @Override
  public void close() {
    try {
      if (service != null) {
        service.close();
      }
    } catch (IOException e) {
      LOG.debug("The watch of {} did not close: {}", folder, e.toString());
    }
  }
}
