package dev.postern.core.policy;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.core.refusal.Misconfigured;
import java.nio.file.Path;
import java.util.HashMap;

/** Loads a policy that is not in a file yet, exactly as the proxy would load the file. */
public final class Drafts {
  private Drafts() {}

  public static Policy load(String yaml) throws Misconfigured {
    return PolicyReader.read(Path.of("draft.yaml"), yaml.getBytes(UTF_8), new HashMap<>());
  }
}
