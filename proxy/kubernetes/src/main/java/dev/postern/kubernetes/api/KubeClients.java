package dev.postern.kubernetes.api;

import dev.postern.core.refusal.Misconfigured;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.jdkhttp.JdkHttpClientFactory;

/** Makes clients of the API server. */
public final class KubeClients {
  private KubeClients() {}

  /**
   * Uses {@code $KUBECONFIG}, or else the Pod's service account. Makes no request, goes through no
   * proxy, and leaves retries to the caller.
   */
  public static KubernetesClient open() throws Misconfigured {
    if (isUnset("KUBECONFIG") && isUnset("KUBERNETES_SERVICE_HOST")) {
      throw new Misconfigured("there is no API server to ask: run in a Pod, or set KUBECONFIG");
    }
    try {
      Config config = Config.autoConfigure(null);
      if (!isUnset("KUBECONFIG") && config.getCurrentContext() == null) {
        throw new Misconfigured("KUBECONFIG names no readable file with a current context");
      }
      config.setHttpProxy(null);
      config.setHttpsProxy(null);
      config.setRequestRetryBackoffLimit(0);
      config.setUserAgent("postern");
      return new KubernetesClientBuilder()
          .withConfig(config)
          .withHttpClientFactory(new JdkHttpClientFactory())
          .build();
    } catch (RuntimeException e) {
      // A parser's message could quote the file, and so a token.
      String what = e instanceof KubernetesClientException ? "used" : "read";
      throw new Misconfigured("the API server's address and credentials cannot be " + what, e);
    }
  }

  private static boolean isUnset(String variable) {
    return System.getenv().getOrDefault(variable, "").isEmpty();
  }
}
