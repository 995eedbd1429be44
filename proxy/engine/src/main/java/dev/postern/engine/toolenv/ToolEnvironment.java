package dev.postern.engine.toolenv;

import dev.postern.core.policy.Credential;
import dev.postern.core.policy.Policy;
import java.net.URI;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * The variables that make tools use the proxy and trust its CA. Paths are as the sandbox sees them.
 *
 * @param bundle the CA and the public roots, since most of these settings replace a tool's own
 * @param javaTrustStore the same, for the JVM
 */
public record ToolEnvironment(URI proxy, String bundle, String javaTrustStore) {
  public static final String PLACEHOLDER = Credential.PLACEHOLDER;

  private static final List<String> PROXY_VARIABLES =
      List.of("HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy");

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
          "DENO_CERT");

  public Map<String, String> variables() {
    Map<String, String> variables = new LinkedHashMap<>();
    PROXY_VARIABLES.forEach(name -> variables.put(name, proxy.toString()));
    // The sandbox's own servers. Through the proxy these names would mean the proxy's machine.
    variables.put("NO_PROXY", "localhost,127.0.0.1,::1");
    variables.put("no_proxy", "localhost,127.0.0.1,::1");
    variables.put("NODE_USE_ENV_PROXY", "1");
    TRUST_VARIABLES.forEach(name -> variables.put(name, bundle));
    variables.put("JAVA_TOOL_OPTIONS", javaOptions());
    return variables;
  }

  public static Map<String, String> placeholders(Collection<Policy> policies) {
    Map<String, String> variables = new TreeMap<>();
    for (Policy policy : policies) {
      for (Credential credential : policy.credentials()) {
        if (credential.placeholderEnv() != null) {
          variables.put(credential.placeholderEnv(), PLACEHOLDER);
        }
      }
    }
    return variables;
  }

  private String javaOptions() {
    String store = javaTrustStore.contains(" ") ? '"' + javaTrustStore + '"' : javaTrustStore;
    return String.join(
        " ",
        "-Dhttps.proxyHost=" + proxy.getHost(),
        "-Dhttps.proxyPort=" + proxy.getPort(),
        "-Dhttp.proxyHost=" + proxy.getHost(),
        "-Dhttp.proxyPort=" + proxy.getPort(),
        // Maven 3.9 ignores the four above without this.
        "-Daether.connector.http.useSystemProperties=true",
        "-Djavax.net.ssl.trustStore=" + store);
  }
}
