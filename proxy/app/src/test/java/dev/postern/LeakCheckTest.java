package dev.postern;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.platform.engine.discovery.DiscoverySelectors.selectClass;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.testkit.engine.EngineTestKit;

/** Runs leaky tests under the build's own settings, so it also proves that the check is on. */
class LeakCheckTest {
  /** False if a wide test pattern runs the samples by themselves. */
  private static boolean leaking;

  static class Tests {
    @Test
    void leaks() {
      allocate(!leaking);
    }

    @Test
    void releases() {
      allocate(true);
    }
  }

  static class Properties {
    @Property(tries = 3, seed = "1")
    void leaks(@ForAll int unused) {
      allocate(!leaking);
    }

    @Property(tries = 3, seed = "1")
    void releases(@ForAll int unused) {
      allocate(true);
    }
  }

  private static void allocate(boolean release) {
    ByteBuf buffer = ByteBufAllocator.DEFAULT.buffer(8);
    if (release) {
      buffer.release();
    }
  }

  @BeforeEach
  void startLeaking() {
    leaking = true;
  }

  @AfterEach
  void stopLeaking() {
    leaking = false;
  }

  @Test
  void aLeakFailsOnlyTheTestThatMadeIt() {
    assertOnlyTheLeakFails("junit-jupiter", Tests.class);
  }

  @Test
  void aLeakFailsOnlyThePropertyThatMadeIt() {
    assertOnlyTheLeakFails("jqwik", Properties.class);
  }

  private static void assertOnlyTheLeakFails(String engine, Class<?> sample) {
    var results =
        EngineTestKit.engine(engine)
            .enableImplicitConfigurationParameters(true)
            .selectors(selectClass(sample))
            .execute();

    assertThat(results.testEvents().succeeded().count()).isEqualTo(1);
    var failed = results.allEvents().failed().list();
    assertThat(failed).hasSize(1);
    assertThat(failed.get(0).getTestDescriptor().getDisplayName()).startsWith("leaks");
    TestExecutionResult result = failed.get(0).getRequiredPayload(TestExecutionResult.class);
    assertThat(result.getThrowable().orElseThrow())
        .hasMessageContaining("Netty buffers leaked")
        .hasStackTraceContaining("LeakCheckTest.allocate");
  }
}
