package dev.postern.engine.exchange;

import dev.postern.core.refusal.Refused;
import dev.postern.engine.inspect.Inspection;
import io.netty.buffer.ByteBuf;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;

/** A request that waits until each inspection, in turn, has seen enough of its body to pass it. */
final class HeldRequest {
  private final Queue<Inspection> waiting;
  private final int maxBytes;
  private final CompletableFuture<Boolean> passed = new CompletableFuture<>();

  HeldRequest(List<Inspection> inspections) {
    waiting = new ArrayDeque<>(inspections);
    maxBytes = inspections.stream().mapToInt(Inspection::maxBytes).max().orElseThrow();
  }

  int maxBytes() {
    return maxBytes;
  }

  CompletableFuture<Boolean> passed() {
    return passed;
  }

  /** Does nothing once there is a verdict. */
  void look(ByteBuf body, boolean ended) {
    if (passed.isDone()) {
      return;
    }
    try {
      while (!waiting.isEmpty() && waiting.element().look(body, ended)) {
        waiting.remove();
      }
    } catch (Refused | RuntimeException failure) {
      passed.completeExceptionally(failure);
      return;
    }
    if (waiting.isEmpty()) {
      passed.complete(true);
    }
  }
}
