package dev.postern.app.config;

import static java.util.Objects.requireNonNullElse;

import dev.postern.control.live.ClientSettings;
import dev.postern.core.identity.ClientEntry;
import dev.postern.core.net.Cidr;
import dev.postern.core.operation.Globs;
import dev.postern.core.yaml.Location;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Reads {@code clients} and {@code temporaryClients}, and refuses entries that do not tell callers
 * apart.
 */
final class ClientsSection {
  /** What hashing an unset shell variable gives. */
  private static final String SHA_256_OF_NOTHING =
      "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

  private final Map<String, Location> taken = new HashMap<>();

  private ClientsSection() {}

  static ClientSettings read(YamlMap top) {
    ClientSettings.Temporary temporary =
        top.has("temporaryClients") ? temporary(top.get("temporaryClients")) : null;
    return new ClientSettings(listed(top.get("clients")), temporary, !isSet(top));
  }

  static boolean isSet(YamlMap top) {
    return top.has("clients") || top.has("temporaryClients");
  }

  private static ClientSettings.Temporary temporary(YamlValue section) {
    YamlMap map = section.map("policies", "maxTtl");
    return new ClientSettings.Temporary(
        new Globs(map.require("policies").someOf(text -> text)),
        requireNonNullElse(map.get("maxTtl").duration(), Duration.ofDays(1)));
  }

  private static List<ClientEntry> listed(YamlValue section) {
    ClientsSection reader = new ClientsSection();
    List<ClientEntry> entries = new ArrayList<>();
    for (YamlValue item : section.list()) {
      ClientEntry entry = reader.entry(item);
      if (entry != null) {
        entries.add(entry);
      }
    }
    return List.copyOf(entries);
  }

  private @Nullable ClientEntry entry(YamlValue item) {
    YamlMap client = item.map("name", "policy", "cidr", "tokenSha256");
    String name = client.require("name").text();
    String policy = client.require("policy").text();
    Cidr cidr = client.get("cidr").parse(Cidr::parse);
    String hash = hash(client.get("tokenSha256"));
    if (item.isMap() && !client.has("cidr") && !client.has("tokenSha256")) {
      item.problem("nothing identifies this client (add cidr, tokenSha256 or both)");
    }
    claim(client, "name", name);
    claim(client, "tokenSha256", hash);
    if (!client.has("tokenSha256")) {
      claim(client, "cidr", cidr);
    }
    if (name == null || policy == null || (cidr == null && hash == null)) {
      return null;
    }
    return new ClientEntry(name, policy, cidr, hash);
  }

  static @Nullable String hash(YamlValue value) {
    String text = value.text();
    if (text == null) {
      return null;
    }
    String hash = text.toLowerCase(Locale.ROOT);
    if (!hash.matches("[0-9a-f]{64}")) {
      // The text is not quoted: it is probably the password itself.
      value.problem("\"tokenSha256\" must be 64 hex digits (printf %s PASSWORD | sha256sum)");
      return null;
    }
    if (hash.equals(SHA_256_OF_NOTHING)) {
      value.problem("\"tokenSha256\" is the hash of an empty password (hash a real one)");
    }
    return hash;
  }

  private void claim(YamlMap client, String key, @Nullable Object value) {
    YamlValue at = client.get(key);
    Location first = value == null ? null : taken.putIfAbsent(key + " " + value, at.location());
    if (first != null) {
      at.problem(
          "the client on line " + first.line() + " has the same " + key + " (give each its own)");
    }
  }
}
