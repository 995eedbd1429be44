package dev.postern.kubernetes.injector;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Where the node proxies are.
 *
 * @param address written into Pods in place of the Service's ClusterIP
 * @param waitImage Postern's own, if Pods are to wait for their proxy
 * @param transparent absent unless the proxies run in transparent mode
 */
public record ProxyService(
    String service,
    String namespace,
    int port,
    Map<String, String> podLabels,
    @Nullable String address,
    @Nullable String waitImage,
    @Nullable TransparentPorts transparent) {
  /** The container's ports, since a NetworkPolicy sees a packet after the Service has mapped it. */
  public record TransparentPorts(int https, int http, int dns) {}
}
