package dev.postern.engine.exchange;

import dev.postern.core.refusal.Refused;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/**
 * Stages in order, each of which takes the type that the last one gives. A stage whose answer is
 * ready runs on at once, so a warm request goes out in the turn of the event loop that read it. Any
 * failure becomes one refusal, and no stage runs once the scope has closed.
 *
 * @param <S> the scope of what goes through
 * @param <I> what the first stage takes
 * @param <O> what the last stage gives
 */
final class Pipeline<S extends RequestScope, I, O> {
  interface Stage<S, I, O> {
    Result<O> apply(S scope, I input) throws Refused;
  }

  interface LastStage<S, I> {
    void accept(S scope, I input) throws Refused;
  }

  interface Continuation<T, O> {
    O apply(T answer) throws Refused;
  }

  /** What a stage gives: a value now, or one that is made on the event loop after a wait. */
  sealed interface Result<O> {
    static <O> Result<O> of(O value) {
      return new Ready<>(value);
    }

    static <T, O> Result<O> after(CompletableFuture<T> wait, Continuation<T, O> then) {
      return after(wait, then, unwanted -> {});
    }

    /** {@code discard} gets the answer if the scope has closed meanwhile. */
    static <T, O> Result<O> after(
        CompletableFuture<T> wait, Continuation<T, O> then, Consumer<T> discard) {
      return new Pending<>(wait, then, discard);
    }
  }

  private record Ready<O>(O value) implements Result<O> {}

  private record Pending<T, O>(
      CompletableFuture<T> future, Continuation<T, O> then, Consumer<T> discard)
      implements Result<O> {
    O value() throws Refused {
      return then.apply(future.join());
    }
  }

  private final List<Stage<? super S, Object, Object>> stages;

  private Pipeline(List<Stage<? super S, Object, Object>> stages) {
    this.stages = stages;
  }

  static <S extends RequestScope, I, O> Pipeline<S, I, O> of(Stage<S, I, O> first) {
    return new Pipeline<S, I, I>(List.of()).then(first);
  }

  @SuppressWarnings("unchecked") // The signature has checked that the stage takes this output.
  <N> Pipeline<S, I, N> then(Stage<S, O, N> next) {
    List<Stage<? super S, Object, Object>> all = new ArrayList<>(stages);
    all.add((Stage<S, Object, Object>) (Stage<S, ?, ?>) next);
    return new Pipeline<>(List.copyOf(all));
  }

  Pipeline<S, I, Void> finish(LastStage<S, O> last) {
    Stage<S, O, O> stage =
        (scope, input) -> {
          last.accept(scope, input);
          return Result.of(input);
        };
    return new Pipeline<>(then(stage).stages);
  }

  void run(S scope, I input) {
    runFrom(0, scope, new Ready<>(input));
  }

  private void runFrom(int first, S scope, Result<Object> start) {
    try {
      Result<Object> result = start;
      for (int next = first; ; next++) {
        if (result instanceof Pending<?, Object> pending && !isUsable(pending, next, scope)) {
          return;
        }
        Object value =
            result instanceof Pending<?, Object> done
                ? done.value()
                : ((Ready<Object>) result).value();
        if (next == stages.size() || scope.isClosed()) {
          return;
        }
        result = stages.get(next).apply(scope, value);
      }
    } catch (Refused | RuntimeException failure) {
      scope.fail(InternalErrors.refusalFor(failure));
    }
  }

  /** If the answer has yet to come, arranges for the run to go on when it does. */
  private <T> boolean isUsable(Pending<T, Object> pending, int next, S scope) {
    if (pending.future().isDone() && !scope.isClosed()) {
      return true;
    }
    scope.await(pending.future(), () -> runFrom(next, scope, pending), pending.discard());
    return false;
  }
}
