package dev.postern.engine.state;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StateFolderTest {
  @TempDir Path dir;

  @Test
  void onlyPublishedFilesAreForOthers() throws Exception {
    StateFolder state = StateFolder.open(dir.resolve("a/state"));
    state.publish("public", "text");
    state.createPrivateOnce("private", () -> "first");

    assertThat(state.createPrivateOnce("private", () -> "second")).hasContent("first");
    assertThat(mode(dir.resolve("a/state"))).isEqualTo("rwx------");
    assertThat(mode(state.resolve("private"))).isEqualTo("rw-------");
    assertThat(mode(state.resolve("public"))).isEqualTo("rw-r--r--");
  }

  @Test
  void oneProxyAtATime() throws Exception {
    StateFolder state = StateFolder.open(dir);
    StateFolder.Lock first = state.lock();
    assertThatThrownBy(state::lock).hasMessageContaining("another Postern");
    first.close();
    state.lock().close();
  }

  @Test
  void aFileInTheWayGetsOneLine() throws Exception {
    Path file = Files.createFile(dir.resolve("file"));
    assertThatThrownBy(() -> StateFolder.open(file))
        .hasMessage(file + ": cannot make the state folder: a file is in the way");
  }

  private static String mode(Path path) throws Exception {
    return PosixFilePermissions.toString(Files.getPosixFilePermissions(path));
  }
}
