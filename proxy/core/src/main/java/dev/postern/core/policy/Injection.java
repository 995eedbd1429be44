package dev.postern.core.policy;

import java.util.Locale;

/** The place in a request where a secret goes. */
public sealed interface Injection {
  /** As audit records and {@code foreign} name it, such as {@code header:authorization}. */
  String place();

  record Header(String name, String prefix, String suffix) implements Injection {
    @Override
    public String place() {
      return "header:" + name.toLowerCase(Locale.ROOT);
    }
  }

  /** The secret is the password. */
  record Basic(String user) implements Injection {
    @Override
    public String place() {
      return "header:authorization";
    }
  }

  record Query(String key) implements Injection {
    @Override
    public String place() {
      return "query:" + key.toLowerCase(Locale.ROOT);
    }
  }
}
