package dev.postern.engine.toolenv;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;

/** The files that the variables of {@link ToolEnvironment} name. They share one folder. */
public final class ToolFiles {
  public static final String BUNDLE = "bundle.crt";
  static final String WGETRC = "wgetrc";
  static final String APT_CONFIG = "apt.conf";
  static final String GIT_SSH = "git-ssh.bash";

  public static final List<String> NAMES =
      List.of(BUNDLE, JavaTrustStore.FILE_NAME, WGETRC, APT_CONFIG, GIT_SSH);

  private ToolFiles() {}

  /**
   * The content of each file that holds no certificate, by name. wget and apt on GnuTLS read no
   * variable for trust, and ssh reads none for a proxy.
   *
   * @param ownerOnly whether the folder is closed to other users, such as the one that apt
   *     downloads as
   */
  public static Map<String, String> settings(String folder, boolean ownerOnly) {
    String bundle = folder + "/" + BUNDLE;
    return Map.of(
        WGETRC,
        "ca_certificate = " + bundle + "\n",
        APT_CONFIG,
        "Acquire::https::CAInfo \"%s\";\n".formatted(bundle)
            + (ownerOnly ? "APT::Sandbox::User \"root\";\n" : ""),
        GIT_SSH,
        resource(GIT_SSH));
  }

  private static String resource(String name) {
    try (InputStream in = requireNonNull(ToolFiles.class.getResourceAsStream(name))) {
      return new String(in.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
