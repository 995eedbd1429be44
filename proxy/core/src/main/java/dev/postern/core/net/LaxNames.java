package dev.postern.core.net;

/** Compares the names of headers and parameters as the laxest servers do. */
public final class LaxNames {
  private LaxNames() {}

  /** Ignores case, and takes {@code _} and {@code .} for {@code -}, as CGI and PHP do. */
  public static boolean alike(CharSequence one, CharSequence other) {
    if (one.length() != other.length()) {
      return false;
    }
    for (int i = 0; i < one.length(); i++) {
      if (fold(one.charAt(i)) != fold(other.charAt(i))) {
        return false;
      }
    }
    return true;
  }

  private static int fold(char c) {
    return c == '_' || c == '.' ? '-' : c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c;
  }
}
