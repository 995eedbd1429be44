package dev.postern.core.policy;

import java.util.LinkedHashSet;
import java.util.Locale;
import java.util.Set;
import java.util.StringTokenizer;

/** The methods under which a server may run a request. */
final class Methods {
  /** A client needs one override at most, and each costs a pass over the host's rules. */
  static final int MAX_METHODS = 4;

  /** Longer than any method. To upper-case such a word can take quadratic time. */
  private static final int MAX_METHOD_CHARS = 64;

  private Methods() {}

  /** The request's method, then each that an override asks for. */
  static Set<String> of(Request request) {
    if (request.overrideMethods().isEmpty()) {
      return Set.of(request.method());
    }
    Set<String> methods = new LinkedHashSet<>();
    methods.add(request.method());
    for (String value : request.overrideMethods()) {
      StringTokenizer words = new StringTokenizer(value, ", \t");
      while (words.hasMoreTokens() && methods.size() <= MAX_METHODS) {
        String word = words.nextToken();
        methods.add(word.length() > MAX_METHOD_CHARS ? word : word.toUpperCase(Locale.ROOT));
      }
    }
    return methods;
  }

  static boolean has(Set<String> methods, String wanted) {
    for (String method : methods) {
      if (method.equalsIgnoreCase(wanted)) {
        return true;
      }
    }
    return false;
  }
}
