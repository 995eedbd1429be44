package dev.postern.protocols.message;

import dev.postern.core.operation.Operation;
import dev.postern.core.operation.OperationType;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.inspect.InspectedRequest;
import dev.postern.engine.quota.HeaderMemoryBudget;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/** The distinct operations of one request, of which only so many are held. */
public final class Operations {
  private static final int MAX_OPERATIONS = 1024;
  private static final int MAX_CHARS = 1 << 20;

  /** In the units of {@code RequestPermit.takeWork}. Each URL is decided like a request. */
  private static final int WORK_PER_CHAR = 4;

  private final Set<Operation> all = new LinkedHashSet<>();
  private int chars;

  public void add(OperationType type, String name) throws Refused {
    add(new Operation(type, name));
  }

  public void add(Operation operation) throws Refused {
    if (operation.name().length() > Operation.MAX_NAME_CHARS) {
      throw Bodies.unreadable("a name or a URL in it is over 16 KiB");
    }
    if (all.add(operation)) {
      chars += operation.name().length() + HeaderMemoryBudget.FIELD_BYTES;
      for (List<String> values : operation.arguments().values()) {
        values.forEach(value -> chars += value.length() + HeaderMemoryBudget.FIELD_BYTES);
      }
    }
    if (all.size() > MAX_OPERATIONS || chars > MAX_CHARS) {
      throw Bodies.unreadable("it asks for too many things at once");
    }
  }

  public List<Operation> list() {
    return List.copyOf(all);
  }

  /** They stay with the request, in place of {@code earlier} ones, and its client pays for that. */
  public void authorize(InspectedRequest request, Operations earlier) throws Refused {
    request.permit().chargeHeaders(chars - earlier.chars);
    request.permit().takeWork((long) WORK_PER_CHAR * chars);
    request.authorize(list());
  }

  public void authorize(InspectedRequest request) throws Refused {
    authorize(request, new Operations());
  }
}
