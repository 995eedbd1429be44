package dev.postern.kubernetes.node;

import dev.postern.core.identity.Client;
import dev.postern.core.refusal.Refused;
import dev.postern.kubernetes.api.Kind;
import dev.postern.kubernetes.api.ResourceQuery;
import dev.postern.kubernetes.binding.Binding;
import dev.postern.kubernetes.binding.DefaultPolicies;
import dev.postern.kubernetes.binding.Names;
import dev.postern.kubernetes.binding.Ownership;
import dev.postern.kubernetes.binding.Topology;
import dev.postern.kubernetes.node.IdentityResult.Denied;
import dev.postern.kubernetes.node.IdentityResult.Pending;
import java.net.InetAddress;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Follows a Pod to its namespace, Sandbox and template. A missing object denies the Pod: it never
 * falls back to the default policy.
 */
final class PodResolver {
  /** What is known of one object. */
  sealed interface Lookup {
    record Found(ResourceSnapshot snapshot) implements Lookup {}

    record Absent() implements Lookup {}

    record Unanswered() implements Lookup {}

    record Stale() implements Lookup {}
  }

  private interface Link {
    IdentityResult from(ResourceSnapshot snapshot) throws Refused;
  }

  static final Denied STALE =
      new Denied("The proxy has been out of touch with Kubernetes too long to know its callers.");

  private final Function<ResourceQuery, Lookup> cluster;
  private final DefaultPolicies defaults;

  PodResolver(Function<ResourceQuery, Lookup> cluster, DefaultPolicies defaults) {
    this.cluster = cluster;
    this.defaults = defaults;
  }

  /** {@code address} is only passed on to the client. */
  IdentityResult of(ResourceSnapshot.Pod pod, InetAddress address) {
    if (pod.hostNetwork()) {
      return new Denied("A caller on the node's own network cannot be identified.");
    }
    return follow(
        ResourceQuery.named(Kind.NAMESPACE, "", pod.namespace()),
        snapshot ->
            snapshot instanceof ResourceSnapshot.Namespace namespace && namespace.served()
                ? inServedNamespace(pod, address)
                : new Denied("This Pod's namespace is not labelled postern/inject=enabled."));
  }

  private IdentityResult inServedNamespace(ResourceSnapshot.Pod pod, InetAddress address)
      throws Refused {
    Ownership.Owner owner = pod.ownership().sandbox();
    if (owner == null) {
      pod.ownership().checkLabel(null);
      return withTemplate(pod, address, null, null);
    }
    return follow(
        ResourceQuery.named(Kind.SANDBOX, pod.namespace(), owner.name()),
        snapshot -> {
          Ownership.Sandbox sandbox = ((ResourceSnapshot.Sandbox) snapshot).fields();
          String template = sandbox.templateFor(owner);
          // The controller takes the label off a lone Sandbox's Pod whenever admission is not there
          // to keep it. The Pod is then under the NetworkPolicy that reaches only the proxy.
          if (sandbox.managed() || pod.ownership().hashLabel() != null) {
            pod.ownership().checkLabel(template);
          }
          return withTemplate(pod, address, template, sandbox.claim());
        });
  }

  private IdentityResult withTemplate(
      ResourceSnapshot.Pod pod, InetAddress address, @Nullable String name, @Nullable String claim)
      throws Refused {
    if (name == null) {
      return known(pod, address, Binding.of(pod.namespace(), Map.of(), defaults), null, null);
    }
    return follow(
        ResourceQuery.named(Kind.TEMPLATE, pod.namespace(), name),
        snapshot -> {
          if (snapshot instanceof ResourceSnapshot.BadTemplate bad) {
            return new Denied("Template " + name + " cannot be used. " + bad.problem());
          }
          Binding binding = ((ResourceSnapshot.Template) snapshot).binding();
          return binding.topology() == Topology.NODE
              ? known(pod, address, binding, name, claim)
              : new Denied("Template " + name + " is served by its sidecar, not by the node.");
        });
  }

  private IdentityResult follow(ResourceQuery query, Link next) {
    if (!Names.isName(query.value())) {
      return new Denied("This Pod's Sandbox or template has an impossible name.");
    }
    Lookup lookup = cluster.apply(query);
    if (lookup instanceof Lookup.Found found) {
      try {
        return next.from(found.snapshot());
      } catch (Refused e) {
        return new Denied(e.detail());
      }
    }
    if (lookup instanceof Lookup.Unanswered) {
      return new Pending("The proxy could not look up " + query + ".");
    }
    return lookup instanceof Lookup.Stale ? STALE : new Denied("There is no " + query + ".");
  }

  private static IdentityResult known(
      ResourceSnapshot.Pod pod,
      InetAddress address,
      Binding binding,
      @Nullable String template,
      @Nullable String claim)
      throws Refused {
    Ownership.Owner sandbox = pod.ownership().sandbox();
    return new IdentityResult.Known(
        new Client(
            pod.uid(),
            pod.namespace() + "/" + pod.name(),
            address,
            binding.policy(),
            pod.namespace(),
            sandbox == null ? null : sandbox.name(),
            template,
            claim,
            binding.extraHosts(),
            null));
  }
}
