package dev.postern.engine.exchange;

import dev.postern.engine.http.RequestHead;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import io.netty.util.AsciiString;
import java.util.Iterator;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * GitHub answers {@code /repos/OWNER/REPO/issues} with page links to {@code
 * /repositories/ID/issues}, which no rule about that repository names. Such a link is given the
 * request's own path. That grants nothing: the next page is decided like any other request.
 */
final class PageLinks {
  /** First, previous, next and last. It also bounds how much the head can grow. */
  private static final int MAX_LINKS = 4;

  private static final AsciiString LINK = AsciiString.cached("link");

  private static final Pattern BY_NAME =
      Pattern.compile(
          ("(?:https?://[^/]++)?(?<path>(?<base>/api/v3|)"
                  + "/(?:repos/N/N|orgs/N(?:/teams/N)?|users/N|user)(?<rest>/[^?]*+))(?:\\?.*+)?")
              .replace("N", "[\\w.-]{1,100}+"));

  private static final Pattern BY_ID =
      Pattern.compile(
          "<https?://(?<host>[^/<>]++)(?<path>(?<base>/api/v3|)"
              + "/(?:repositories|organizations(?:/\\d++/team)?|user)/\\d++(?<rest>/[^?<>]*+))"
              + "[^<>]*+>; *+rel=\"?(?:first|prev|next|last)\\b");

  private PageLinks() {}

  static void useRequestPath(RequestHead request, HttpHeaders response) {
    if (!response.contains(LINK)) {
      return;
    }
    Matcher asked = BY_NAME.matcher(request.target());
    if (!asked.matches()) {
      return;
    }
    String host = request.headers().get(HttpHeaderNames.HOST);
    int rewritten = 0;
    Iterator<Map.Entry<CharSequence, CharSequence>> fields = response.iteratorCharSequence();
    while (fields.hasNext()) {
      Map.Entry<CharSequence, CharSequence> field = fields.next();
      if (!LINK.contentEqualsIgnoreCase(field.getKey())) {
        continue;
      }
      String links = field.getValue().toString();
      StringBuilder value = new StringBuilder();
      int copied = 0;
      Matcher link = BY_ID.matcher(links);
      while (rewritten < MAX_LINKS && link.find()) {
        if (link.group("host").equalsIgnoreCase(host)
            && link.group("base").equals(asked.group("base"))
            && link.group("rest").equals(asked.group("rest"))) {
          value.append(links, copied, link.start("path")).append(asked.group("path"));
          copied = link.end("path");
          rewritten++;
        }
      }
      if (copied > 0) {
        field.setValue(value + links.substring(copied));
      }
    }
  }
}
