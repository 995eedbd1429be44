package dev.postern.app.cli;

import dev.postern.core.refusal.Misconfigured;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.IParameterExceptionHandler;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;
import picocli.CommandLine.TypeConversionException;

/** The {@code postern} command. */
@Command(
    name = "postern",
    description = "An egress proxy for AI-agent sandboxes.",
    mixinStandardHelpOptions = true,
    versionProvider = Main.Version.class,
    scope = ScopeType.INHERIT,
    footer = "%nExit status: 0 fine, 1 a negative answer or a bad file, 2 wrong use.")
public final class Main {
  private static final List<Class<?>> COMMANDS =
      List.of(
          RunCommand.class,
          EnvCommand.class,
          ExecCommand.class,
          PolicyCommand.class,
          AuditCommand.class,
          GrantCommand.class,
          ApprovalCommand.class,
          ClientCommand.class,
          ConsoleCommand.class,
          CaCommand.class,
          InjectorCommand.class,
          CompletionCommand.class);

  private Main() {}

  public static void main(String[] args) {
    configure();
    System.exit(execute(args));
  }

  /** Sets up the libraries, once in a process and before any is used. */
  public static void configure() {
    Logging.configure(System.getenv("POSTERN_LOG"));
    // Even Netty's sampling costs a twentieth of a request. The tests track every buffer.
    System.getProperties().putIfAbsent("io.netty.leakDetection.level", "disabled");
    // Netty's flight recorder events cannot be cached, and would load the recorder at each start.
    System.getProperties().putIfAbsent("io.netty.jfr.enabled", "false");
    // No option has one of these types, and picocli would look each of them up.
    System.setProperty("picocli.disable.closures", "true");
    System.setProperty("picocli.converters.excludes", "java.sql.*,java.time.*");
  }

  /** Runs one command, and gives its exit status. */
  public static int execute(String[] args) {
    Stdout stdout = Stdout.install();
    int status = commandLine(args).execute(args);
    try {
      stdout.check();
      return status;
    } catch (Misconfigured e) {
      System.err.println("postern: " + e.getMessage());
      return 1;
    }
  }

  static CommandLine commandLine(String[] args) {
    CommandLine postern = new CommandLine(new Main());
    commandsFor(args).forEach(postern::addSubcommand);
    CommandLine exec = postern.getSubcommands().get("exec");
    if (exec != null) {
      // From the command's name on, every word is the command's, with or without "--".
      exec.setStopAtPositional(true);
    }
    IParameterExceptionHandler usual = postern.getParameterExceptionHandler();
    return postern
        .registerConverter(Path.class, Main::path)
        .setExpandAtFiles(false)
        .setParameterExceptionHandler((failure, unused) -> wrongUse(failure, usual, args))
        .setExecutionExceptionHandler(Main::report);
  }

  /** Shells leave the ~ of --state-dir=~/state, and a folder of that name is a hazard to remove. */
  private static Path path(String text) {
    if (text.equals("~") || text.startsWith("~/")) {
      throw new TypeConversionException("the shell did not expand the ~ (write $HOME instead)");
    }
    return Path.of(text);
  }

  /** Only the one that is named, if any: reading all their annotations is a seventh of start-up. */
  private static List<Class<?>> commandsFor(String[] args) {
    for (Class<?> command : COMMANDS) {
      if (args.length > 0
          && Objects.requireNonNull(command.getAnnotation(Command.class)).name().equals(args[0])) {
        return List.of(command);
      }
    }
    return COMMANDS;
  }

  /** A bad flag needs one line; the whole usage text would bury it. */
  private static int wrongUse(
      ParameterException failure, IParameterExceptionHandler usual, String[] args)
      throws Exception {
    boolean unknownOption =
        failure instanceof CommandLine.UnmatchedArgumentException word && word.isUnknownOption();
    if (failure.getValue() == null && !unknownOption) {
      return usual.handleParseException(failure, args);
    }
    failure
        .getCommandLine()
        .getErr()
        .println("postern: " + failure.getMessage() + (unknownOption ? " (see --help)" : ""));
    return 2;
  }

  private static int report(Exception failure, CommandLine command, CommandLine.ParseResult parsed)
      throws Exception {
    if (!(failure instanceof Misconfigured)) {
      throw failure;
    }
    String.valueOf(failure.getMessage())
        .lines()
        .forEach(line -> command.getErr().println("postern: " + line));
    return 1;
  }

  static final class Version implements CommandLine.IVersionProvider {
    @Override
    public String[] getVersion() {
      String version = Main.class.getPackage().getImplementationVersion();
      return new String[] {"postern " + Objects.requireNonNullElse(version, "(not from a jar)")};
    }
  }
}
