package dev.postern.kit;

import static dev.postern.kit.Steps.unchecked;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The files and environment of a proxy that is not yet running. */
public final class Setup {
  private final Lab lab;
  private final Path home;
  private final Map<String, String> sections = new java.util.LinkedHashMap<>();
  private final Map<String, String> environment = new HashMap<>();
  private final List<String> upstream = new ArrayList<>();
  private final List<String> limits = new ArrayList<>();
  private List<String> wrapper = List.of();

  Setup(Lab lab, String policy) {
    this.lab = lab;
    home = lab.folder();
    unchecked(() -> Files.writeString(home.resolve("policy.yaml"), policyFile("test", policy)));
    config("version", 1).config("listen", "127.0.0.1:0").config("admin", "127.0.0.1:0");
    config("policy", "policy.yaml")
        .config("stateDir", "state")
        .config("audit", "{file: audit.jsonl}");
    upstream("caFiles", "['" + lab.ca().certificateFile() + "']");
    upstream("dnsServers", "['127.0.0.1:" + lab.dns().port() + "']");
  }

  public static String policyFile(String name, String rules) {
    return "version: 1\nname: " + name + "\n" + rules;
  }

  /** Sets a top-level key of the config file to a one-line YAML value. */
  public Setup config(String key, Object yaml) {
    sections.put(key, String.valueOf(yaml));
    return this;
  }

  public Setup upstream(String key, Object yaml) {
    upstream.add(key + ": " + yaml);
    return config("upstream", "{" + String.join(", ", upstream) + "}");
  }

  public Setup limit(String key, Object yaml) {
    limits.add(key + ": " + yaml);
    return config("limits", "{" + String.join(", ", limits) + "}");
  }

  /** Runs it under this {@code ulimit -n}, soft and hard. */
  public Setup descriptors(int limit) {
    wrapper = List.of(Tools.require("prlimit").toString(), "--nofile=" + limit);
    return this;
  }

  public Setup env(String name, String value) {
    environment.put(name, value);
    return this;
  }

  public Setup vault(Vault vault) {
    return env("VAULT_ADDR", vault.address()).env("VAULT_TOKEN", vault.token());
  }

  /** A subcommand of the jar with this config, such as {@code run} or {@code env}. */
  public Command command(Object... subcommand) {
    StringBuilder yaml = new StringBuilder();
    sections.forEach((key, value) -> yaml.append(key).append(": ").append(value).append('\n'));
    Path config = unchecked(() -> Files.writeString(home.resolve("postern.yaml"), yaml));
    Command command = lab.jar(subcommand).with("--config", config).under(wrapper);
    environment.forEach(command::env);
    return command;
  }

  public Postern startWithStdoutTo(Path pipe) {
    return lab.own(new Postern(lab, home, command("run").stdoutTo(pipe).start()));
  }

  /** In a namespace, where the test reaches it only through {@link Network#command}. */
  public Postern startIn(Network network) {
    network.bridge(
        "UDP4-RECVFROM:" + lab.dns().port() + ",bind=127.0.0.1",
        "UDP4:127.0.0.1:" + lab.dns().port());
    Postern postern = lab.own(new Postern(lab, home, network.enter(command("run")).start()));
    lab.own(postern::stop); // Before its close, which would look for the admin port out here.
    return postern;
  }

  /** May be called again after a stop: the state and the audit log carry over. */
  public Postern start() {
    return lab.own(new Postern(lab, home, command("run").start()));
  }
}
