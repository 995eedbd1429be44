package dev.postern.app.config;

import static java.util.Objects.requireNonNullElse;

import dev.postern.control.live.ClientSettings;
import dev.postern.core.identity.ClientEntry;
import dev.postern.core.identity.SpiffePattern;
import dev.postern.core.identity.TokenRule;
import dev.postern.core.net.Cidr;
import dev.postern.core.net.HttpsUrl;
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
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Stream;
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

  private final boolean hasClientCa;
  private final boolean hasSigned;

  private ClientsSection(boolean hasClientCa, boolean hasSigned) {
    this.hasClientCa = hasClientCa;
    this.hasSigned = hasSigned;
  }

  static ClientSettings read(YamlMap top) {
    ClientSettings.Temporary temporary =
        top.has("temporaryClients") ? temporary(top.get("temporaryClients")) : null;
    return new ClientSettings(listed(top), temporary, !isSet(top));
  }

  static boolean isSet(YamlMap top) {
    return top.has("clients") || top.has("temporaryClients");
  }

  private static ClientSettings.Temporary temporary(YamlValue section) {
    YamlMap map = section.map("policies", "maxTtl", "destination");
    return new ClientSettings.Temporary(
        new Globs(map.require("policies").someOf(text -> text)),
        requireNonNullElse(map.get("maxTtl").duration(), Duration.ofDays(1)),
        namesBySni(map));
  }

  private static List<ClientEntry> listed(YamlMap top) {
    YamlValue section = top.get("clients");
    ClientsSection reader =
        new ClientsSection(
            top.get("listenTls").hasKey("clientCa"),
            section.list().stream().anyMatch(item -> item.hasKey("spiffe") || item.hasKey("jwt")));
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
    YamlMap client =
        item.map("name", "policy", "cidr", "tokenSha256", "spiffe", "jwt", "destination");
    String name = client.require("name").text();
    String policy = client.require("policy").text();
    Cidr cidr = client.get("cidr").parse(Cidr::parse);
    String hash = hash(client.get("tokenSha256"));
    SpiffePattern spiffe = client.get("spiffe").parse(SpiffePattern::parse);
    TokenRule jwt = client.has("jwt") ? tokenRule(client.get("jwt")) : null;
    boolean namesBySni = namesBySni(client);
    long proofs = Stream.of("tokenSha256", "spiffe", "jwt").filter(client::has).count();
    if (item.isMap() && proofs == 0 && !client.has("cidr")) {
      item.problem("nothing identifies this client (add cidr, tokenSha256, spiffe or jwt)");
    } else if (proofs > 1) {
      item.problem(
          "a client has only one of tokenSha256, spiffe and jwt (write an entry for each)");
    }
    if (client.has("spiffe") && !hasClientCa) {
      client.get("spiffe").problem("no port asks for certificates (set listenTls.clientCa)");
    }
    if (hasSigned && name != null && name.contains("/")) {
      client
          .get("name")
          .problem("a slash parts a signed client's name from its subject (remove it)");
    }
    claim(client, "name", name);
    claim(client, "tokenSha256", hash);
    claim(client, "spiffe", spiffe);
    claim(client, "jwt", jwt);
    if (proofs == 0) {
      claim(client, "cidr", cidr);
    }
    if (name == null
        || policy == null
        || Stream.of(cidr, hash, spiffe, jwt).allMatch(Objects::isNull)) {
      return null;
    }
    return new ClientEntry(name, policy, cidr, hash, spiffe, jwt, namesBySni);
  }

  private static boolean namesBySni(YamlMap client) {
    return "sni".equals(client.get("destination").oneOf("connect", "sni"));
  }

  private static @Nullable TokenRule tokenRule(YamlValue section) {
    YamlMap jwt = section.map("issuer", "jwksUrl", "audience", "claims", "subject", "private");
    String issuer = jwt.require("issuer").text();
    HttpsUrl url = jwt.require("jwksUrl").parse(HttpsUrl::parse);
    List<Cidr> opened = jwt.get("private").listOf(Cidr::parse);
    String audience = jwt.require("audience").text();
    String subject = requireNonNullElse(jwt.get("subject").text(), "sub");
    Map<String, String> claims = new TreeMap<>();
    jwt.get("claims")
        .entries()
        .forEach(
            (name, value) -> {
              String text = value.text();
              if (text != null) {
                claims.put(name, text);
              }
            });
    if (section.isMap() && jwt.get("claims").entries().isEmpty()) {
      section.problem(
          "the issuer's other customers could get such a token (pin a claim that is yours, as in claims: {team_id: ID})");
    }
    return issuer == null || url == null || audience == null
        ? null
        : new TokenRule(issuer, new TokenRule.KeySource(url, opened), audience, claims, subject);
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
