package dev.postern.app.cli;

import com.google.common.base.Throwables;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.slf4j.ILoggerFactory;
import org.slf4j.IMarkerFactory;
import org.slf4j.Marker;
import org.slf4j.event.Level;
import org.slf4j.helpers.BasicMarkerFactory;
import org.slf4j.helpers.LegacyAbstractLogger;
import org.slf4j.helpers.MessageFormatter;
import org.slf4j.helpers.NOPMDCAdapter;
import org.slf4j.spi.MDCAdapter;
import org.slf4j.spi.SLF4JServiceProvider;

/**
 * The operator's log, on stderr. slf4j-simple would write the same, but loads the JDK's locales to
 * do it, which is a tenth of start-up.
 */
public final class Logging implements SLF4JServiceProvider {
  private static volatile Level own = Level.INFO;

  static void configure(@Nullable String wanted) {
    String level = wanted == null || wanted.isEmpty() ? "INFO" : wanted.toUpperCase(Locale.ROOT);
    if (Set.of("ERROR", "WARN", "INFO", "DEBUG").contains(level)) {
      own = Level.valueOf(level);
    } else {
      System.err.println("postern: POSTERN_LOG must be error, warn, info or debug; using info");
    }
    System.setProperty("slf4j.provider", Logging.class.getName());
    System.setProperty("slf4j.internal.verbosity", "WARN");
  }

  @Override
  public ILoggerFactory getLoggerFactory() {
    // Libraries stay quiet at every level: their debug lines can quote headers.
    return name -> new Stderr(name, name.startsWith("dev.postern.") ? own : Level.ERROR);
  }

  @Override
  public IMarkerFactory getMarkerFactory() {
    return new BasicMarkerFactory();
  }

  @Override
  public MDCAdapter getMDCAdapter() {
    return new NOPMDCAdapter();
  }

  @Override
  public String getRequestedApiVersion() {
    return "2.0.99";
  }

  @Override
  public void initialize() {}

  private static final class Stderr extends LegacyAbstractLogger {
    private final int least;

    Stderr(String name, Level least) {
      this.name = name;
      this.least = least.toInt();
    }

    @Override
    protected void handleNormalizedLoggingCall(
        Level level,
        @Nullable Marker marker,
        String pattern,
        Object @Nullable [] values,
        @Nullable Throwable cause) {
      String time =
          DateTimeFormatter.ofPattern("yyyy-MM-dd'T'HH:mm:ss.SSSXXX", Locale.ROOT)
              .format(OffsetDateTime.now(ZoneId.systemDefault()));
      System.err.print(
          time
              + " "
              + level
              + " "
              + MessageFormatter.basicArrayFormat(pattern, values)
              + "\n"
              + (cause == null ? "" : Throwables.getStackTraceAsString(cause)));
    }

    @Override
    protected @Nullable String getFullyQualifiedCallerName() {
      return null;
    }

    @Override
    public boolean isTraceEnabled() {
      return false;
    }

    @Override
    public boolean isDebugEnabled() {
      return least <= Level.DEBUG.toInt();
    }

    @Override
    public boolean isInfoEnabled() {
      return least <= Level.INFO.toInt();
    }

    @Override
    public boolean isWarnEnabled() {
      return least <= Level.WARN.toInt();
    }

    @Override
    public boolean isErrorEnabled() {
      return true;
    }
  }
}
