package dev.postern.core.identity;

import java.net.InetAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A verified caller.
 *
 * @param id what {@code {client}} stands for in a secret's path, and the key of all per-client
 *     state
 * @param name what the audit log shows
 * @param policy the name of its policy; null when there is only one, and every caller gets it
 * @param extraHosts what its template adds, within what the policy delegates
 * @param run null outside {@code postern exec}
 */
public record Client(
    String id,
    String name,
    InetAddress address,
    @Nullable String policy,
    @Nullable String namespace,
    @Nullable String sandbox,
    @Nullable String template,
    @Nullable String claim,
    List<String> extraHosts,
    @Nullable ExecRun run,
    Terms terms) {

  /** One that is known by its address. */
  public Client(
      String id,
      String name,
      InetAddress address,
      @Nullable String policy,
      @Nullable String namespace,
      @Nullable String sandbox,
      @Nullable String template,
      @Nullable String claim,
      List<String> extraHosts,
      @Nullable ExecRun run) {
    this(
        id,
        name,
        address,
        policy,
        namespace,
        sandbox,
        template,
        claim,
        extraHosts,
        run,
        new Terms(Account.of(address), false));
  }

  /** A caller outside Kubernetes. */
  public static Client named(String name, InetAddress address, @Nullable String policy) {
    return new Client(name, name, address, policy, null, null, null, null, List.of(), null);
  }

  public Client in(ExecRun run) {
    return new Client(
        id, name, address, policy, namespace, sandbox, template, claim, extraHosts, run, terms);
  }

  public Client under(Terms other) {
    return new Client(
        id, name, address, policy, namespace, sandbox, template, claim, extraHosts, run, other);
  }
}
