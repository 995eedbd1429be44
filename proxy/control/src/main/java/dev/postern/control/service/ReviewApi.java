package dev.postern.control.service;

import dev.postern.control.live.Actor;
import dev.postern.control.live.ControlException;
import dev.postern.control.live.ControlJson;
import dev.postern.control.live.LiveControl;
import dev.postern.control.service.HttpService.Reply;
import dev.postern.engine.audit.LogFiles;
import dev.postern.engine.state.FileProblem;
import io.netty.handler.codec.http.FullHttpRequest;
import io.netty.handler.codec.http.QueryStringDecoder;
import java.io.IOException;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What a node proxy tells the commands of a whole cluster. No call of it changes anything. */
public final class ReviewApi implements HttpService.Handler {
  private static final Pattern LOG_FILE = Pattern.compile("/v1/log/(\\w+)\\?offset=([0-9]{1,18})");
  private static final int CHUNK_BYTES = 2 << 20;

  record Listed(String id, long size) {}

  private final LiveControl control;
  private final LogFiles logs;

  public ReviewApi(LiveControl control, LogFiles logs) {
    this.control = control;
    this.logs = logs;
  }

  @Override
  public Reply answer(FullHttpRequest request) throws ControlException {
    QueryStringDecoder target = new QueryStringDecoder(request.uri());
    Matcher file = LOG_FILE.matcher(request.uri());
    try {
      return switch (request.method() + " " + (file.matches() ? "FILE" : target.rawPath())) {
        case "GET /v1/records" -> Reply.json(200, control.recent.since(ControlApi.since(target)));
        case "GET /v1/tokens" -> json(control.tokens.list());
        case "POST /v1/grant-drafts" ->
            json(control.grants.draft(ControlApi.draftIn(request.content()), new Actor("", null)));
        case "GET /v1/log" -> json(listed());
        case "GET FILE" -> lines(file.group(1), Long.parseLong(file.group(2)));
        default -> throw ControlException.notFound("the review port has no such call");
      };
    } catch (IOException e) {
      throw new ControlException(500, "the audit log cannot be read: " + FileProblem.why(e));
    }
  }

  private List<Listed> listed() throws IOException, ControlException {
    List<LogFiles.Part> parts = logs.parts();
    if (parts.isEmpty()) {
      throw ControlException.notFound("its proxy keeps no audit file");
    }
    return parts.stream().map(part -> new Listed(part.id(), part.size())).toList();
  }

  private Reply lines(String id, long offset) throws IOException, ControlException {
    for (LogFiles.Part part : logs.parts()) {
      if (part.id().equals(id)) {
        return new Reply(200, "text/plain; charset=utf-8", part.lines(offset, CHUNK_BYTES));
      }
    }
    throw ControlException.notFound("the file " + id + " was deleted while it was being read");
  }

  private static Reply json(Object value) {
    return Reply.json(200, ControlJson.write(value));
  }
}
