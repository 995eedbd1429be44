package dev.postern.core.policy;

import dev.postern.core.refusal.Refused;
import dev.postern.core.yaml.YamlMap;
import dev.postern.core.yaml.YamlValue;
import java.util.HashSet;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The {@code foreign} key of a rule, as written.
 *
 * @param mode null if the rule leaves it to the default, or to its host
 * @param allowed places such as {@code query:key}, which pass as they came
 */
public record ForeignSetting(@Nullable Foreign mode, Set<String> allowed) {
  static final ForeignSetting UNSET = new ForeignSetting(null, Set.of());

  private static final Pattern PLACE =
      Pattern.compile("path|(header|query):[a-z0-9!#$%&'*+.^_`|~-]+");

  static ForeignSetting read(YamlValue value) {
    if (!value.isMap()) {
      Foreign mode = value.parse(Foreign::parse);
      return mode == null ? UNSET : new ForeignSetting(mode, Set.of());
    }
    YamlMap map = value.map("mode", "allow");
    return new ForeignSetting(
        map.get("mode").parse(Foreign::parse),
        Set.copyOf(map.get("allow").listOf(ForeignSetting::place)));
  }

  ForeignSetting allowing(Set<String> more) {
    Set<String> all = new HashSet<>(allowed);
    all.addAll(more);
    return new ForeignSetting(mode, Set.copyOf(all));
  }

  private static String place(String text) throws Refused {
    String place = text.toLowerCase(Locale.ROOT);
    if (!PLACE.matcher(place).matches()) {
      throw Refused.badRequest("Write header:NAME or query:NAME with no space, as in query:key.");
    }
    return place;
  }
}
