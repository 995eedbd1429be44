package dev.postern.protocols.llm;

import dev.postern.core.operation.LlmAccess;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.inspect.BodyInspector;
import dev.postern.engine.inspect.InspectedRequest;
import dev.postern.engine.inspect.Inspection;
import java.nio.file.Path;
import java.time.InstantSource;
import org.jspecify.annotations.Nullable;

/** Opens the inspection of each request under a rule with {@code llm}. */
public final class LlmInspector implements BodyInspector {
  private final Budgets budgets;

  /** Nothing is written to the folder until a rule has a budget. */
  public LlmInspector(Path budgetsFolder, InstantSource clock) {
    budgets = new Budgets(budgetsFolder, clock);
  }

  @Override
  public @Nullable Inspection open(InspectedRequest request) {
    RequestHead head = request.head();
    return request.decision().bounds().body() instanceof LlmAccess access
            && (head.websocket() || !head.isReplayable())
        ? new LlmInspection(request, access.api(), budgets)
        : null;
  }
}
