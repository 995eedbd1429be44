package dev.postern.core.text;

import com.fasterxml.jackson.core.ErrorReportConfiguration;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamWriteConstraints;
import com.fasterxml.jackson.core.io.ContentReference;
import com.fasterxml.jackson.core.io.IOContext;
import com.fasterxml.jackson.core.json.ByteSourceJsonBootstrapper;
import com.fasterxml.jackson.core.util.BufferRecycler;
import java.io.IOException;
import java.io.InputStream;
import java.io.Reader;
import java.nio.charset.Charset;

/**
 * Text in UTF-8, UTF-16 or UTF-32 that starts with a byte order mark or with ASCII. Jackson tells
 * these apart by the first four bytes. A statistical detector would take some UTF-8 for Latin-1.
 *
 * @param reader drops the byte order mark, and gives U+FFFD for malformed UTF-8 or UTF-16
 */
public record UnicodeInput(Charset charset, Reader reader) {
  public static UnicodeInput of(InputStream bytes) throws IOException {
    var context =
        new IOContext(
            StreamReadConstraints.defaults(),
            StreamWriteConstraints.defaults(),
            ErrorReportConfiguration.defaults(),
            new BufferRecycler(),
            ContentReference.unknown(),
            true);
    var source = new ByteSourceJsonBootstrapper(context, bytes);
    return new UnicodeInput(
        Charset.forName(source.detectEncoding().getJavaName()), source.constructReader());
  }
}
