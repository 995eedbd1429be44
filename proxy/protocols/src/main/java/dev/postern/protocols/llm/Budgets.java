package dev.postern.protocols.llm;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.postern.core.net.Sha256;
import dev.postern.core.operation.TokenBudget;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.time.InstantSource;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The tokens that each client has spent. A count is eight bytes of a file that is mapped into
 * memory, so it outlives a kill, and all processes with this state folder share it with no lock.
 * There is a folder for each period, named by the second at which it ends.
 */
final class Budgets {
  private static final Logger LOG = LoggerFactory.getLogger(Budgets.class);
  private static final VarHandle COUNT =
      MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);

  private record Account(Instant renewal, String owner) {}

  /** One client's count under one rule, in one period. */
  static final class Counter {
    private final ByteBuffer count;
    private final TokenBudget budget;
    private final String rule;
    private final Instant renewal;

    private Counter(ByteBuffer count, TokenBudget budget, String rule, Instant renewal) {
      this.count = count;
      this.budget = budget;
      this.rule = rule;
      this.renewal = renewal;
    }

    /** Charges a new call, unless the budget is used up. */
    void admit(long tokens) throws Refused {
      long spent;
      do {
        spent = (long) COUNT.getVolatile(count, 0);
        if (spent >= budget.tokens()) {
          throw new Refused(
              Reason.BUDGET_EXHAUSTED,
              "The token budget is used up: rule \"%s\" allows %s, and %d are spent or under way. It renews at %s."
                  .formatted(rule, budget.text(), spent, renewal));
        }
      } while (!COUNT.compareAndSet(count, 0, spent, spent + tokens));
    }

    void add(long tokens) {
      COUNT.getAndAdd(count, 0, tokens);
    }
  }

  private final Path folder;
  private final InstantSource clock;
  private final Cache<Account, ByteBuffer> mapped =
      Caffeine.newBuilder().maximumSize(4096).executor(Runnable::run).build();

  Budgets(Path folder, InstantSource clock) {
    this.folder = folder;
    this.clock = clock;
  }

  /** A count goes by names and not by the amount, so neither a reload nor a raise clears it. */
  Counter counter(String client, String policy, String rule, TokenBudget budget) throws Refused {
    Instant renewal = budget.renewal(clock.instant());
    String owner = String.join("\n", client, policy, rule, budget.period().name());
    try {
      return new Counter(mapped.get(new Account(renewal, owner), this::map), budget, rule, renewal);
    } catch (UncheckedIOException e) {
      LOG.error("Tokens cannot be counted in {}: {}", folder, e.getMessage());
      throw new Refused(Reason.INTERNAL_ERROR, "The proxy cannot keep count of the token budget.");
    }
  }

  private ByteBuffer map(Account account) {
    try {
      Path period = folder.resolve(Long.toString(account.renewal().getEpochSecond()));
      if (!Files.isDirectory(period)) {
        Files.createDirectories(
            period,
            PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
        removePastPeriods();
      }
      byte[] owner = account.owner().getBytes(UTF_8);
      try (FileChannel file =
          FileChannel.open(
              period.resolve(Sha256.hex(owner)),
              StandardOpenOption.CREATE,
              StandardOpenOption.READ,
              StandardOpenOption.WRITE)) {
        // This takes the disk's block, which a store into the mapping must not have to, and leaves
        // the count as another process may have set it.
        file.write(ByteBuffer.wrap(owner), Long.BYTES);
        return file.map(FileChannel.MapMode.READ_WRITE, 0, Long.BYTES);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private void removePastPeriods() {
    long now = clock.instant().getEpochSecond();
    try (DirectoryStream<Path> periods = Files.newDirectoryStream(folder, "[0-9]*[0-9]")) {
      for (Path period : periods) {
        if (Long.parseLong(String.valueOf(period.getFileName())) < now) {
          MoreFiles.deleteRecursively(period, RecursiveDeleteOption.ALLOW_INSECURE);
        }
      }
    } catch (IOException | NumberFormatException e) {
      LOG.debug("Past budgets stay in {}: {}", folder, e.toString());
    }
  }
}
