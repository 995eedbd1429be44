package dev.postern.kubernetes.api;

import dev.postern.core.refusal.Misconfigured;
import io.fabric8.kubernetes.api.model.NamedContext;
import io.fabric8.kubernetes.client.Config;
import io.fabric8.kubernetes.client.KubernetesClient;
import io.fabric8.kubernetes.client.KubernetesClientBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import io.fabric8.kubernetes.client.jdkhttp.JdkHttpClientFactory;
import org.jspecify.annotations.Nullable;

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
      return build(config);
    } catch (RuntimeException e) {
      // A parser's message could quote the file, and so a token.
      String what = e instanceof KubernetesClientException ? "used" : "read";
      throw new Misconfigured("the API server's address and credentials cannot be " + what, e);
    }
  }

  /** Finds its cluster as kubectl does. With no context, the kubeconfig's current one is used. */
  public static KubernetesClient ofUser(@Nullable String context) throws Misconfigured {
    try {
      Config config = Config.autoConfigure(context);
      NamedContext found = config.getCurrentContext();
      if (context != null && (found == null || !context.equals(found.getName()))) {
        throw new Misconfigured("the kubeconfig has no context \"" + context + "\"");
      }
      if (found == null && isUnset("KUBERNETES_SERVICE_HOST")) {
        throw new Misconfigured("there is no kubeconfig with a current context (set KUBECONFIG)");
      }
      return build(config);
    } catch (RuntimeException e) {
      throw new Misconfigured(
          "the kubeconfig cannot be read, or its credentials cannot be used", e);
    }
  }

  private static KubernetesClient build(Config config) {
    config.setRequestRetryBackoffLimit(0);
    config.setUserAgent("postern");
    return new KubernetesClientBuilder()
        .withConfig(config)
        .withHttpClientFactory(new JdkHttpClientFactory())
        .build();
  }

  private static boolean isUnset(String variable) {
    return System.getenv().getOrDefault(variable, "").isEmpty();
  }
}
