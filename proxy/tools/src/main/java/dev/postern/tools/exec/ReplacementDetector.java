package dev.postern.tools.exec;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Detects that a protected file was replaced from outside, which drops the mount over it. */
final class ReplacementDetector {
  private final Map<Path, Optional<Object>> known = new LinkedHashMap<>();

  ReplacementDetector(List<Path> paths) {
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
