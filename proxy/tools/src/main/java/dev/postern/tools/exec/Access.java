package dev.postern.tools.exec;

import java.nio.file.Path;
import java.util.List;
import java.util.Set;

/** What the user gives the command beyond the defaults: paths, and variables by name. */
public record Access(List<Path> read, List<Path> write, Set<String> variables) {}
