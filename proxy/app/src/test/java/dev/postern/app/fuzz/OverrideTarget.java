package dev.postern.app.fuzz;

import static dev.postern.app.fuzz.Oracle.check;
import static dev.postern.app.fuzz.Oracle.same;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.json.JsonMapper;
import dev.postern.protocols.override.BodyScanner;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.http.QueryStringDecoder;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.tomcat.util.http.fileupload.FileUpload;
import org.apache.tomcat.util.http.fileupload.UploadContext;
import org.jspecify.annotations.Nullable;

/** Input: a POST's body, tried as a form, as JSON and as multipart. */
public final class OverrideTarget {
  static final String FORM = "application/x-www-form-urlencoded";
  static final String JSON = "application/json";
  static final String MULTIPART = "multipart/form-data; boundary=b";

  private OverrideTarget() {}

  public static void fuzzerTestOneInput(byte[] input) {
    for (String type : List.of(FORM, JSON, MULTIPART)) {
      var unused = comparesAnOverride(type, input);
    }
  }

  /** Whether Postern read it and a server finds an override, which Postern must have found too. */
  static boolean comparesAnOverride(String type, byte[] input) {
    List<String> found = scan(type, input, Math.max(1, input.length));
    same(scan(type, input, 1), found, "any split reads alike");
    List<String> methods =
        asAServerReads(type, input).stream().filter(value -> value.matches("[A-Za-z]+")).toList();
    check(
        found == null || found.containsAll(methods),
        "each override that a server sees was found, in " + new String(input, ISO_8859_1));
    return found != null && !methods.isEmpty();
  }

  private static @Nullable List<String> scan(String type, byte[] input, int step) {
    List<String> found = new ArrayList<>();
    List<BodyScanner> scanners = BodyScanner.of(type, found::add);
    return Oracle.orNull(
        () -> {
          for (int at = 0; at < input.length; at += step) {
            BodyScanner.scan(scanners, Unpooled.wrappedBuffer(input, at, step));
          }
          scanners.get(0).end();
          return found;
        });
  }

  private static List<String> asAServerReads(String type, byte[] input) {
    try {
      return switch (type) {
        case FORM ->
            new QueryStringDecoder(new String(input, ISO_8859_1), false)
                .parameters()
                .getOrDefault("_method", List.of());
        case JSON ->
            Stream.ofNullable(
                    new JsonMapper().readTree(new String(input, UTF_8)).path("_method").textValue())
                .toList();
        default -> multipart(input);
      };
    } catch (IOException | RuntimeException refusedByTheServer) {
      return List.of();
    }
  }

  /** As Tomcat reads it. */
  private static List<String> multipart(byte[] input) throws IOException {
    UploadContext request =
        new UploadContext() {
          @Override
          public String getCharacterEncoding() {
            return "UTF-8";
          }

          @Override
          public long contentLength() {
            return input.length;
          }

          @Override
          public String getContentType() {
            return MULTIPART;
          }

          @Override
          public InputStream getInputStream() {
            return new ByteArrayInputStream(input);
          }
        };
    List<String> values = new ArrayList<>();
    for (var parts = new FileUpload().getItemIterator(request); parts.hasNext(); ) {
      var part = parts.next();
      if (part.getFieldName().equals("_method")) {
        values.add(new String(part.openStream().readAllBytes(), UTF_8));
      }
    }
    return values;
  }
}
