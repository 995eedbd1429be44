package dev.postern.tools.exec;

import java.nio.file.Path;
import java.util.List;
import java.util.Set;

/**
 * What is Postern's own, and stays guarded whatever the user shows the command. Paths are absolute.
 *
 * @param variables removed from the command's environment
 * @param secrets files and folders that the command cannot read
 * @param fixed files and folders that the command cannot change
 * @param published files within a secret folder that the command may still read
 * @param programs names that Postern may look for on PATH, beside those that it always does
 */
public record ProtectedResources(
    Set<String> variables,
    List<Path> secrets,
    List<Path> fixed,
    List<Path> published,
    List<String> programs) {}
