package dev.postern.control.live;

import static java.util.Objects.requireNonNullElse;

import dev.postern.core.identity.Client;
import dev.postern.engine.audit.Published;
import dev.postern.engine.audit.RequestRecord;
import dev.postern.engine.audit.Tokens;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** The tokens of each client and model since the proxy started. */
public final class TokenSpend implements Consumer<Published> {
  /** A sandbox can make up models, so the rows that were last added to longest ago are dropped. */
  private static final int MAX_ROWS = 2000;

  public record Row(String client, String model, long calls, long tokensIn, long tokensOut) {
    private Row plus(Row more) {
      return new Row(
          client, model, calls + more.calls, tokensIn + more.tokensIn, tokensOut + more.tokensOut);
    }
  }

  private final Map<List<String>, Row> rows = new LinkedHashMap<>(16, 0.75f, true);

  @Override
  public void accept(Published record) {
    RequestRecord request = record.hasEnded() ? record.request() : null;
    Tokens tokens = request == null ? null : request.tokens();
    Client client = request == null ? null : request.client();
    if (request != null && tokens != null && client != null && tokens.total() > 0) {
      add(
          new Row(
              client.name(),
              requireNonNullElse(request.model(), ""),
              1,
              tokens.in(),
              tokens.out()));
    }
  }

  public synchronized List<Row> list() {
    return List.copyOf(rows.values());
  }

  private synchronized void add(Row row) {
    rows.merge(List.of(row.client(), row.model()), row, Row::plus);
    if (rows.size() > MAX_ROWS) {
      rows.remove(rows.keySet().iterator().next());
    }
  }
}
