package dev.postern.core.policy;

import dev.postern.core.yaml.YamlFile;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.zip.CRC32C;
import java.util.zip.CheckedInputStream;

/**
 * Tells whether a file has changed, without holding its content. It has a checksum because a copy
 * may keep its size and time, and the time because a writer may be back where it was a moment ago.
 *
 * @param identity the same for as long as the name leads to the same file, such as an inode
 * @param special whether it is a pipe or a device, which could block its reader for ever
 */
public record FileStamp(String identity, boolean special, String content) {
  static final FileStamp MISSING = new FileStamp("", false, "");

  public static FileStamp of(Path path) {
    BasicFileAttributes file;
    try {
      file = Files.readAttributes(path, BasicFileAttributes.class);
    } catch (IOException e) {
      return MISSING;
    }
    boolean readable = file.isRegularFile() && file.size() <= YamlFile.MAX_BYTES;
    return new FileStamp(
        String.valueOf(file.fileKey()),
        file.isOther(),
        readable
            ? file.lastModifiedTime().toMillis() + " " + file.size() + " " + checksum(path)
            : "");
  }

  private static long checksum(Path path) {
    CRC32C checksum = new CRC32C();
    try (InputStream in = new CheckedInputStream(Files.newInputStream(path), checksum)) {
      in.transferTo(OutputStream.nullOutputStream());
      return checksum.getValue();
    } catch (IOException e) {
      return -1;
    }
  }
}
