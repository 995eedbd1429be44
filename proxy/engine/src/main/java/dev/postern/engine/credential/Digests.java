package dev.postern.engine.credential;

import dev.postern.engine.http.HeaderNames;
import io.netty.handler.codec.http.HttpHeaders;
import java.util.regex.Pattern;

/** The checksums of a message's bytes. A client that gets other bytes would reject them. */
final class Digests {
  private static final Pattern NAME =
      Pattern.compile("(?i)content-md5|content-digest|x-ms-content-crc64|x-amz-checksum-.*");

  private Digests() {}

  static void removeFrom(HttpHeaders response) {
    HeaderNames.removeIf(response, name -> NAME.matcher(name).matches());
  }
}
