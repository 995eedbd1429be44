package dev.postern.app.config;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.YamlFile;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import dev.postern.kubernetes.api.ResourceQuery;
import dev.postern.kubernetes.binding.DefaultPolicies;
import dev.postern.kubernetes.injector.InjectorSettings;
import dev.postern.kubernetes.injector.ProxyService;
import dev.postern.kubernetes.sidecar.SidecarSettings;
import io.netty.util.NetUtil;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;

/** Reads the file of {@code postern injector}. */
public final class InjectorConfigLoader {
  private static final Pattern DNS_LABEL = Pattern.compile("[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?");

  private InjectorConfigLoader() {}

  public static InjectorSettings load(Path file) throws Misconfigured {
    YamlFile yaml = YamlFile.read(file);
    YamlMap top =
        yaml.root()
            .map(
                "version",
                "listen",
                "admin",
                "tls",
                "policy",
                "policyConfigMap",
                "basePolicy",
                "caCert",
                "defaultPolicies",
                "proxy",
                "sidecar");
    top.require("version").integer(1, 1);
    YamlMap tls = top.require("tls").map("cert", "key");
    Path cert = tls.require("cert").path();
    Path key = tls.require("key").path();
    Path policy = (top.has("policyConfigMap") ? top.get("policy") : top.require("policy")).path();
    ResourceQuery configMap = KubernetesSection.configMap(top.get("policyConfigMap"));
    String basePolicy = top.get("basePolicy").text();
    List<Path> caCerts =
        top.require("caCert").items().stream()
            .map(YamlValue::path)
            .filter(Objects::nonNull)
            .toList();
    InetSocketAddress listen = ListenSection.address(top.get("listen"), null, 8443);
    InetSocketAddress admin = ListenSection.address(top.get("admin"), null, 9901);
    DefaultPolicies defaults = new DefaultPolicies(texts(top.get("defaultPolicies")));
    ProxyService proxy = proxy(top.get("proxy"));
    SidecarSettings sidecar = sidecar(top.get("sidecar"));
    yaml.check();
    return new InjectorSettings(
        listen,
        admin,
        requireNonNull(cert),
        requireNonNull(key),
        policy,
        configMap,
        basePolicy,
        caCerts,
        defaults,
        proxy,
        sidecar);
  }

  private static ProxyService proxy(YamlValue value) {
    YamlMap proxy =
        value.map(
            "service", "namespace", "port", "podLabels", "address", "waitImage", "transparent");
    Map<String, String> labels = texts(proxy.get("podLabels"));
    if (!proxy.has("podLabels")) {
      labels.put("app.kubernetes.io/name", "postern");
      labels.put("app.kubernetes.io/component", "proxy");
    } else if (labels.isEmpty()) {
      proxy
          .get("podLabels")
          .problem(
              "with no \"podLabels\", sandboxes could reach every Pod of the proxy's namespace (give the proxy's labels)");
    }
    return new ProxyService(
        requireNonNullElse(proxy.get("service").parse(InjectorConfigLoader::name), "postern"),
        requireNonNullElse(
            proxy.get("namespace").parse(InjectorConfigLoader::name), "postern-system"),
        requireNonNullElse(proxy.get("port").integer(1, 65_535), 3128),
        labels,
        proxy.get("address").parse(text -> NetUtil.toAddressString(SocketAddresses.address(text))),
        proxy.get("waitImage").text(),
        proxy.has("transparent") ? transparentPorts(proxy.get("transparent")) : null);
  }

  private static ProxyService.TransparentPorts transparentPorts(YamlValue value) {
    YamlMap ports = value.map("https", "http", "dns");
    return new ProxyService.TransparentPorts(
        port(ports, "https"), port(ports, "http"), port(ports, "dns"));
  }

  /** Zero only after a problem has been noted. */
  private static int port(YamlMap ports, String key) {
    return requireNonNullElse(ports.require(key).integer(1, 65_535), 0);
  }

  private static SidecarSettings sidecar(YamlValue value) {
    YamlMap sidecar =
        value.map(
            "namespaces",
            "image",
            "resources",
            "config",
            "transparent",
            "caGenerations",
            "auditKeys");
    List<String> namespaces = sidecar.get("namespaces").listOf(InjectorConfigLoader::name);
    String image = (namespaces.isEmpty() ? sidecar.get("image") : sidecar.require("image")).text();
    sidecar.get("resources").map("requests", "limits");
    // Checked here, or the mistake would show only in each sidecar's log.
    YamlMap config = sidecar.get("config").map("vault", "upstream", "limits", "audit");
    if (config.has("audit")) {
      AuditSection.otlp(config.get("audit").map("otlp").require("otlp"));
    }
    List<Integer> generations =
        sidecar.get("caGenerations").list().stream()
            .map(one -> one.integer(1, 1_000_000))
            .filter(Objects::nonNull)
            .toList();
    UpstreamSection.read(config.get("upstream"));
    LimitsSection.read(config.get("limits"));
    return new SidecarSettings(
        requireNonNullElse(image, ""),
        namespaces,
        object(sidecar.get("resources")),
        object(sidecar.get("config")),
        requireNonNullElse(sidecar.get("transparent").bool(), false),
        generations.isEmpty() ? List.of(1) : generations,
        sidecar.get("auditKeys").parse(InjectorConfigLoader::name));
  }

  private static ObjectNode object(YamlValue value) {
    ObjectNode object = JsonNodeFactory.instance.objectNode();
    value
        .entries()
        .forEach(
            (key, child) -> {
              switch (key) {
                case "caFile" -> object.put(key, String.valueOf(child.path()));
                case "caFiles" -> {
                  ArrayNode files = object.putArray(key);
                  child.list().forEach(one -> files.add(String.valueOf(one.path())));
                }
                default -> object.set(key, tree(child));
              }
            });
    return object;
  }

  /** Scalars stay text, which is how the sidecar's own loader reads them. */
  private static JsonNode tree(YamlValue value) {
    if (value.isMap()) {
      return object(value);
    }
    List<YamlValue> items = value.list();
    if (items.equals(List.of(value))) {
      return JsonNodeFactory.instance.textNode(requireNonNullElse(value.text(), ""));
    }
    return JsonNodeFactory.instance
        .arrayNode()
        .addAll(items.stream().map(InjectorConfigLoader::tree).toList());
  }

  private static Map<String, String> texts(YamlValue value) {
    Map<String, String> texts = new LinkedHashMap<>();
    value.entries().forEach((key, entry) -> texts.put(key, requireNonNullElse(entry.text(), "")));
    return texts;
  }

  private static String name(String text) throws Refused {
    if (!DNS_LABEL.matcher(text).matches()) {
      throw Refused.badRequest("write one name, of lower-case letters, digits and hyphens");
    }
    return text;
  }
}
