package dev.postern.tools.exec;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Notices when a guarded path has become another file, which no mount covers. */
final class Replacements {
  private final Map<Path, Optional<Object>> known = new LinkedHashMap<>();

  Replacements(List<Path> paths) {
    paths.forEach(path -> known.put(path, identity(path)));
  }

  Optional<Path> first() {
    for (var entry : known.entrySet()) {
      Optional<Object> now = identity(entry.getKey());
      if (now.isPresent() && !now.equals(entry.getValue())) {
        return Optional.of(entry.getKey());
      }
    }
    return Optional.empty();
  }

  private static Optional<Object> identity(Path path) {
    try {
      return Optional.ofNullable(Files.readAttributes(path, BasicFileAttributes.class).fileKey());
    } catch (IOException e) {
      return Optional.empty();
    }
  }
}
