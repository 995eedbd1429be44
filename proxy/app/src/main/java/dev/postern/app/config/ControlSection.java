package dev.postern.app.config;

import dev.postern.control.service.ControlSettings;
import dev.postern.core.net.Cidr;
import dev.postern.core.net.HttpsUrl;
import dev.postern.core.policy.SecretRef;
import dev.postern.core.policy.Shape;
import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads {@code control}. */
final class ControlSection {
  private static final List<String> LISTENER_KEYS =
      List.of("address", "cert", "key", "tokenSha256");

  private ControlSection() {}

  static ControlSettings read(YamlValue section) {
    YamlMap control = section.map("address", "cert", "key", "tokenSha256", "webhook");
    return new ControlSettings(
        LISTENER_KEYS.stream().anyMatch(control::has) ? listener(control) : null,
        control.has("webhook") ? webhook(control.get("webhook")) : null);
  }

  private static ControlSettings.@Nullable Listener listener(YamlMap control) {
    InetSocketAddress address = control.require("address").parse(SocketAddresses::listener);
    Path cert = control.require("cert").path();
    Path key = control.require("key").path();
    String hash = ClientsSection.hash(control.require("tokenSha256"));
    return address == null || cert == null || key == null || hash == null
        ? null
        : new ControlSettings.Listener(address, cert, key, hash);
  }

  private static ControlSettings.@Nullable Hook webhook(YamlValue value) {
    YamlMap hook = value.map("url", "secretFile", "secretEnv", "private");
    HttpsUrl url = url(hook.require("url"));
    Path file = hook.get("secretFile").path();
    String variable = hook.get("secretEnv").text();
    if (value.isMap() && hook.has("secretFile") == hook.has("secretEnv")) {
      value.problem("the webhook needs one secret to sign with (give secretFile or secretEnv)");
    }
    List<Cidr> opened = hook.get("private").listOf(Cidr::parse);
    SecretRef secret =
        file != null
            ? new SecretRef.File(file, Shape.VALUE)
            : variable == null ? null : new SecretRef.Env(variable, Shape.VALUE);
    return url == null || secret == null ? null : new ControlSettings.Hook(url, secret, opened);
  }

  /** The problem does not quote it, since a webhook's URL is often a secret itself. */
  private static @Nullable HttpsUrl url(YamlValue value) {
    String text = value.text();
    try {
      return text == null ? null : HttpsUrl.parse(text);
    } catch (Refused e) {
      value.problem("\"url\" is not valid (" + e.detail() + ")");
      return null;
    }
  }
}
