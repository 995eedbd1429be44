package dev.postern.engine.toolenv;

import static java.util.stream.Collectors.joining;

import dev.postern.core.policy.Credential;
import dev.postern.core.policy.Injection;
import dev.postern.core.policy.Policy;
import java.net.URI;
import java.util.Collection;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * The variables that make tools use the proxy and trust its CA.
 *
 * @param folder where the sandbox sees the {@link ToolFiles}
 */
public record ToolEnvironment(URI proxy, String folder) {
  public static final String PLACEHOLDER = Credential.PLACEHOLDER;

  /**
   * The sandbox's own servers. Through the proxy these names would mean the proxy's machine. Few
   * clients read a range, so the usual addresses of 127/8 are listed too. IPv6 addresses have no
   * brackets, because httpx fails on those.
   */
  private static final String NO_PROXY =
      "localhost,.localhost,127.0.0.1,127.0.1.1,127.0.0.0/8,0.0.0.0,::1,::";

  private static final String JAVA_NO_PROXY = "localhost|*.localhost|127.*|0.0.0.0|[::1]|[::]";

  private static final List<String> PROXY_VARIABLES =
      List.of(
          "HTTPS_PROXY",
          "https_proxy",
          "HTTP_PROXY",
          "http_proxy",
          "YARN_HTTPS_PROXY",
          "YARN_HTTP_PROXY");

  /** Most of these replace a tool's own roots, so the bundle holds the public ones too. */
  private static final List<String> TRUST_VARIABLES =
      List.of(
          "SSL_CERT_FILE",
          "CURL_CA_BUNDLE",
          "REQUESTS_CA_BUNDLE",
          "PIP_CERT",
          "NODE_EXTRA_CA_CERTS",
          "npm_config_cafile",
          "GIT_SSL_CAINFO",
          "CARGO_HTTP_CAINFO",
          "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
          "AWS_CA_BUNDLE",
          "DENO_CERT",
          "CONDA_SSL_VERIFY",
          "MAMBA_SSL_VERIFY",
          "NIX_SSL_CERT_FILE",
          "CLOUDSDK_CORE_CUSTOM_CA_CERTS_FILE",
          "HTTPLIB2_CA_CERTS",
          "HEX_CACERTS_PATH");

  /** Every variable, for an environment that sets none of them itself. */
  public Map<String, String> variables() {
    Map<String, String> variables = new LinkedHashMap<>();
    PROXY_VARIABLES.forEach(name -> variables.put(name, proxy.toString()));
    variables.put("NO_PROXY", NO_PROXY);
    variables.put("no_proxy", NO_PROXY);
    variables.put("NODE_USE_ENV_PROXY", "1");
    TRUST_VARIABLES.forEach(name -> variables.put(name, file(ToolFiles.BUNDLE)));
    // Not WGETRC, which would displace the user's own file.
    variables.put("SYSTEM_WGETRC", file(ToolFiles.WGETRC));
    variables.put("APT_CONFIG", file(ToolFiles.APT_CONFIG));
    addedOptions().forEach((name, added) -> variables.put(name, added.after("")));
    return variables;
  }

  /** The same, and a placeholder for each credential that asks for one. */
  public Map<String, String> variables(Collection<Policy> policies) {
    Map<String, String> variables = variables();
    placeholders(policies).forEach(variables::putIfAbsent);
    return variables;
  }

  /** The variables in which the user's own value is kept. */
  public Map<String, AddedOptions> addedOptions() {
    Map<String, AddedOptions> added = new LinkedHashMap<>();
    added.put("JAVA_TOOL_OPTIONS", new AddedOptions("", javaOptions()));
    if (proxy.getUserInfo() != null) {
      // Not in JAVA_TOOL_OPTIONS, which every JVM prints as it starts.
      added.put("GRADLE_OPTS", new AddedOptions("", gradleLogin()));
    }
    String script = "bash " + Shell.quote(file(ToolFiles.GIT_SSH));
    String connect = "ProxyCommand=" + script.replace("%", "%%") + " --connect %h %p";
    added.put("GIT_SSH_COMMAND", new AddedOptions(script, "-o " + Shell.quote(connect)));
    return added;
  }

  public static Map<String, String> placeholders(Collection<Policy> policies) {
    Map<String, String> variables = new TreeMap<>();
    Set<String> regions = new HashSet<>();
    for (Policy policy : policies) {
      for (Credential credential : policy.credentials()) {
        credential.placeholderEnv().forEach(name -> variables.put(name, PLACEHOLDER));
        if (credential.injection() instanceof Injection.SigV4 signed) {
          regions.addAll(signed.regions());
        }
      }
    }
    // AWS's SDKs need a region to start. Among several, the choice is the user's.
    if (regions.size() == 1 && !regions.contains("*")) {
      variables.put("AWS_REGION", regions.iterator().next());
      variables.put("AWS_DEFAULT_REGION", regions.iterator().next());
    }
    return variables;
  }

  private String javaOptions() {
    String store = file(JavaTrustStore.FILE_NAME);
    return String.join(
        " ",
        "-Dhttps.proxyHost=" + proxy.getHost(),
        "-Dhttps.proxyPort=" + proxy.getPort(),
        "-Dhttp.proxyHost=" + proxy.getHost(),
        "-Dhttp.proxyPort=" + proxy.getPort(),
        "-Dhttp.nonProxyHosts=" + JAVA_NO_PROXY,
        // Maven 3.9 ignores the five above without this.
        "-Daether.connector.http.useSystemProperties=true",
        "-Djavax.net.ssl.trustStore=" + (store.matches(".*[ '].*") ? '"' + store + '"' : store));
  }

  private String gradleLogin() {
    String[] login = proxy.getUserInfo().split(":", 2);
    String password = login.length == 2 ? login[1] : "";
    return Stream.of(
            "-Dhttps.proxyUser=" + login[0],
            "-Dhttps.proxyPassword=" + password,
            "-Dhttp.proxyUser=" + login[0],
            "-Dhttp.proxyPassword=" + password,
            // The wrapper downloads with the JDK's client, which by default sends no Basic in
            // CONNECT.
            "-Djdk.http.auth.tunneling.disabledSchemes=")
        .map(Shell::quote)
        .collect(joining(" "));
  }

  private String file(String name) {
    return folder + "/" + name;
  }
}
