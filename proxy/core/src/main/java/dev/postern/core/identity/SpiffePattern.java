package dev.postern.core.identity;

import dev.postern.core.refusal.Refused;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A SPIFFE id in which a star stands for one whole segment of the path. */
public record SpiffePattern(List<String> parts) {
  private static final String SEGMENT = "(?!\\.\\.?(?:/|$))[\\w.-]++";
  private static final Pattern ID = Pattern.compile("spiffe://[a-z0-9._-]++(?:/" + SEGMENT + ")++");

  public static SpiffePattern parse(String text) throws Refused {
    if (!ID.matcher(text.replaceAll("(?<=[^/]/)\\*(?=/|$)", "x")).matches()) {
      throw Refused.badRequest(
          "Write spiffe://DOMAIN/PATH, where a star may stand for one whole segment of the path.");
    }
    return new SpiffePattern(List.of(text.split("/", -1)));
  }

  /** The segments that the stars stand for, or null if this is no such id. */
  public @Nullable List<String> match(String id) {
    String[] given = id.split("/", -1);
    if (given.length != parts.size() || !ID.matcher(id).matches()) {
      return null;
    }
    List<String> stars = new ArrayList<>();
    for (int i = 0; i < given.length; i++) {
      if (parts.get(i).equals("*")) {
        stars.add(given[i]);
      } else if (!parts.get(i).equals(given[i])) {
        return null;
      }
    }
    return stars;
  }
}
