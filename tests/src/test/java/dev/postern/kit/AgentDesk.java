package dev.postern.kit;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import java.util.ArrayList;
import java.util.List;

/**
 * A project in which real agents run under {@code exec}. All of it is in a network namespace with
 * only loopback, where the providers' names lead to mocks.
 */
public final class AgentDesk {
  public static final String KEY = "made-up-key-0123456789abcdefghij";

  public final Desk desk;
  private final Lab lab;
  private final Network network;
  private final List<String> hosts = new ArrayList<>();
  private String keyVariable;

  public AgentDesk(Lab lab) {
    this.lab = lab;
    List.of("bwrap", "socat", "git").forEach(Tools::require);
    desk = new Desk(lab);
    network = new Network(lab);
    desk.commandAsCaller("git", "init", "-q").output();
  }

  /** The address looks public, since presets open no private range. */
  public Origin mock(String host) {
    Origin origin = lab.origin(host, Protocol.HTTP_1);
    String address = "11.0.0." + (hosts.size() + 1);
    network.serve(origin, address, 443);
    hosts.add(host + ": " + address);
    return origin;
  }

  /** Writes the config, for the mocks so far and the policy {@code ../agent.yaml}. */
  public void configure(String variable) {
    keyVariable = variable;
    desk.write(
        "../postern.yaml",
        """
        version: 1
        policy: agent.yaml
        audit: {file: audit.jsonl}
        upstream: {caFiles: ['%s'], hosts: {%s}, dnsServers: ['127.0.0.1:53']}
        """
            .formatted(lab.ca().certificateFile(), String.join(", ", hosts)));
  }

  public void draft(String agent, String variable) {
    configure(variable);
    // With no package tool on PATH, the draft holds only the agent.
    lab.jar("policy", "init", "--agent", agent, "--out", desk.path("../agent.yaml"))
        .env("PATH", lab.folder())
        .env(variable, KEY)
        .output();
    lab.jar("policy", "check", "--strict", desk.path("../agent.yaml")).output();
  }

  public void editPolicy(String from, String to) {
    assertThat(desk.read("../agent.yaml")).contains(from);
    desk.write("../agent.yaml", desk.read("../agent.yaml").replace(from, to));
  }

  public Command inProject(Object... words) {
    return network
        .command(words)
        .in(desk.path(""))
        .env("HOME", desk.path(".."))
        .env("XDG_STATE_HOME", desk.path("../.state"))
        .env("PATH", Tools.agents() + "/.bin:" + Tools.clients() + ":/usr/bin:/bin")
        .env("POSTERN_JAVA_OPTS", "-XX:TieredStopAtLevel=1")
        .env(keyVariable, KEY);
  }

  public Command underExec(Object... words) {
    return inProject("tool/bin/postern", "exec", "--config", "../postern.yaml", "--").with(words);
  }

  public Running exec(Object... words) {
    return underExec(words).run();
  }

  /** The {@code request} records of all runs so far. */
  public List<JsonNode> records() {
    return new Audit(desk.path("..")).events("request");
  }
}
