package dev.postern.tools.audit.review;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.postern.core.refusal.Misconfigured;
import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.time.Instant;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Reads what is new in growing files. A file is known by its first line, which lasts through a
 * rename, a copy or gzip; its name does not, and its inode may be used again.
 */
final class Follower {
  private static final int HEAD_BYTES = 512;
  private static final int CHUNK_BYTES = 4 * Lines.MAX_LENGTH;

  /** How far a file has been read, counted after decompression. */
  private static final class Position {
    final Unwrapper unwrapper = new Unwrapper();
    long offset;
  }

  private final AuditInput input;
  private final Consumer<Logged> action;
  private final Map<String, Position> positions = new HashMap<>();
  private final Map<Path, String> stamps = new HashMap<>();
  private final Set<Path> named = new LinkedHashSet<>();
  private boolean begun;
  private final Skipped skipped = new Skipped();

  Follower(AuditInput input, Consumer<Logged> action) {
    this.input = input;
    this.action = action;
  }

  void poll() throws Misconfigured {
    if (!begun) {
      begin();
      return;
    }
    try {
      input.sources().forEach(source -> named.add(source.path()));
    } catch (Misconfigured e) {
      // In the middle of a rotation, a folder can be empty or a listed file gone.
      return;
    }
    for (Path file : withRotated()) {
      read(new Source(file), true);
    }
  }

  private void begin() throws Misconfigured {
    for (Source source : input.sources()) {
      if (!source.canBeReadTwice()) {
        throw new Misconfigured(
            source.name()
                + ": is missing or not a file; --follow takes files and folders, or one pipe");
      }
      named.add(source.path());
    }
    for (Path file : withRotated()) {
      read(new Source(file), named.contains(file));
    }
    skipped.report();
    begun = true;
  }

  /** The named files and their rotated copies, where changed since the last poll, oldest first. */
  private List<Path> withRotated() throws Misconfigured {
    Set<Path> files = new HashSet<>(named);
    Set<String> names = named.stream().map(Path::toString).collect(Collectors.toSet());
    for (Path folder : named.stream().map(file -> file.resolveSibling("")).distinct().toList()) {
      try (Stream<Path> all = Files.list(folder)) {
        all.filter(
                file ->
                    names.contains(file.toString().replaceFirst("[.-][0-9][0-9-]*(\\.gz)?$", "")))
            .forEach(files::add);
      } catch (NoSuchFileException e) {
        // The folder of a Pod that has ended.
      } catch (IOException e) {
        throw new Source(folder).unreadable(e);
      }
    }
    Map<Path, Instant> changed = new HashMap<>();
    for (Path file : files) {
      try {
        BasicFileAttributes now = Files.readAttributes(file, BasicFileAttributes.class);
        String stamp = now.fileKey() + " " + now.size() + " " + now.lastModifiedTime();
        if (!stamp.equals(stamps.put(file, stamp))) {
          changed.put(file, firstTime(file));
        }
      } catch (IOException e) {
        if (!begun && named.contains(file)) {
          throw new Source(file).unreadable(e);
        }
        stamps.remove(file);
      }
    }
    return changed.entrySet().stream()
        .sorted(Map.Entry.comparingByValue())
        .map(Map.Entry::getKey)
        .toList();
  }

  private static Instant firstTime(Path file) throws IOException {
    try (Lines lines = new Lines(Files.newInputStream(file))) {
      for (String text = lines.next(); text != null; text = lines.next()) {
        Logged record = Logged.parse(text);
        if (record != null) {
          return record.time();
        }
      }
      return Instant.MAX;
    }
  }

  private void read(Source source, boolean wanted) throws Misconfigured {
    try (InputStream file = Files.newInputStream(source.path());
        BufferedInputStream in = Lines.decompressed(file)) {
      in.mark(HEAD_BYTES);
      String head = new String(in.readNBytes(HEAD_BYTES), ISO_8859_1);
      in.reset();
      // A re-saved file does not grow, and one that appears later is a copy.
      if (head.indexOf(0) >= 0 && !head.startsWith("{")) {
        if (!begun && wanted) {
          parse(source, new Lines(in));
        }
        return;
      }
      String identity = head.substring(0, head.contains("\n") ? head.indexOf('\n') : head.length());
      Position position = positions.computeIfAbsent(identity, unused -> new Position());
      if (!wanted) {
        boolean compressed = source.path().toString().endsWith(".gz");
        long size =
            compressed ? in.transferTo(OutputStream.nullOutputStream()) : Files.size(source.path());
        position.offset = Math.max(position.offset, size);
        return;
      }
      in.skipNBytes(position.offset);
      readWholeLines(source, in, position);
    } catch (NoSuchFileException e) {
      // Renamed just now: the next poll finds it under its new name.
      stamps.remove(source.path());
    } catch (EOFException e) {
      // A shorter copy, or one that is still being compressed and is read when it next changes.
      if (!begun && wanted && source.path().toString().endsWith(".gz")) {
        System.err.println("postern: " + source.name() + " ends early; waiting for the rest");
      }
    } catch (IOException e) {
      throw source.unreadable(e);
    }
  }

  private void readWholeLines(Source source, InputStream in, Position position) throws IOException {
    while (true) {
      in.mark(CHUNK_BYTES);
      byte[] chunk = in.readNBytes(CHUNK_BYTES);
      int whole = new String(chunk, ISO_8859_1).lastIndexOf('\n') + 1;
      if (whole == 0 && chunk.length < CHUNK_BYTES) {
        return;
      }
      int length = whole == 0 ? chunk.length : whole;
      parse(source, new Lines(new ByteArrayInputStream(chunk, 0, length), position.unwrapper));
      position.offset += length;
      in.reset();
      in.skipNBytes(length);
    }
  }

  private void parse(Source source, Lines lines) throws IOException {
    try (lines) {
      for (String text = lines.next(); text != null; text = lines.next()) {
        Logged record = Logged.parse(text);
        if (record != null) {
          action.accept(record);
        } else if (!text.isEmpty()) {
          skipped.add(source.name());
        }
      }
    }
  }
}
