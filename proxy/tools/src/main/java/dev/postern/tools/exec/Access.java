package dev.postern.tools.exec;

import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** What the user gives the command beyond the defaults: paths, and variables by name. */
public record Access(List<Path> read, List<Path> write, Set<String> variables) {
  /** Every path that a flag names. */
  List<Path> paths() {
    return Stream.concat(read.stream(), write.stream()).toList();
  }
}
