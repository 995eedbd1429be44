package dev.postern.kubernetes.binding;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.HexFormat;

/** The labels and annotations that Postern reads. */
public final class Names {
  public static final String INJECT_LABEL = "postern/inject";
  public static final String INJECT_ENABLED = "enabled";
  public static final String POLICY = "postern/policy";
  public static final String ALLOW = "postern/allow";
  public static final String TOPOLOGY = "postern/topology";

  /** An annotation of a Sandbox. */
  public static final String TEMPLATE_REF = "agents.x-k8s.io/sandbox-template-ref";

  /** A label of a Pod, by which the template's NetworkPolicy selects it. */
  public static final String TEMPLATE_HASH = "agents.x-k8s.io/sandbox-template-ref-hash";

  private Names() {}

  /** Whether an object could have this name. No other text is put into a path or a selector. */
  public static boolean isName(String text) {
    return text.length() <= 253 && text.matches("[a-z0-9]([a-z0-9.-]*[a-z0-9])?");
  }

  /** 32-bit FNV-1a, as agent-sandbox computes it. */
  public static String templateHash(String template) {
    int hash = 0x811c9dc5;
    for (byte b : template.getBytes(UTF_8)) {
      hash = (hash ^ (b & 0xff)) * 0x01000193;
    }
    return HexFormat.of().toHexDigits(hash);
  }
}
