package dev.postern.engine.secret;

import static com.google.common.util.concurrent.Uninterruptibles.awaitUninterruptibly;
import static com.google.common.util.concurrent.Uninterruptibles.sleepUninterruptibly;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class FetchersTest {
  @Test
  void queueThatMovesIsServedPastTheDeadline() {
    try (FetchPool one = new FetchPool("test", 1, Duration.ofSeconds(1))) {
      FetchPool.Read<Boolean> slow =
          () -> {
            sleepUninterruptibly(Duration.ofMillis(50));
            return true;
          };
      var reads = Stream.generate(() -> one.start(slow)).limit(30).toList();

      assertThat(reads).allMatch(CompletableFuture::join);
    }
  }

  @Test
  void queueThatStandsStillFails() {
    CountDownLatch end = new CountDownLatch(1);
    try (FetchPool one = new FetchPool("test", 1, Duration.ofMillis(100))) {
      var stuck = one.start(() -> awaitUninterruptibly(end, Duration.ofSeconds(30)));
      var queued = one.start(() -> true);

      assertThatThrownBy(stuck::join).hasCauseInstanceOf(TimeoutException.class);
      assertThatThrownBy(queued::join).hasCauseInstanceOf(TimeoutException.class);
    } finally {
      end.countDown();
    }
  }

  @Test
  void readPastItsDeadlineIsInterrupted() {
    CompletableFuture<Boolean> interrupted = new CompletableFuture<>();
    try (FetchPool one = new FetchPool("test", 1, Duration.ofMillis(100))) {
      var unused =
          one.start(
              () -> {
                while (!Thread.currentThread().isInterrupted()) {
                  LockSupport.park();
                }
                return true;
              },
              interrupted::complete);

      assertThat(interrupted).succeedsWithin(Duration.ofSeconds(30));
    }
  }
}
