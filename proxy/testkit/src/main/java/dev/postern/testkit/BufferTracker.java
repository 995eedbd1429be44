package dev.postern.testkit;

import io.netty.buffer.ByteBuf;
import io.netty.util.ResourceLeakDetector;
import io.netty.util.ResourceLeakTracker;

/**
 * Tells {@link LeakCheck} of each buffer's allocation and release. It replaces Netty's detector,
 * which sees a leak only after a garbage collection, and so in some later test.
 */
public final class BufferTracker<T> extends ResourceLeakDetector<T> {
  private final boolean tracksBuffers;

  public BufferTracker(Class<?> type, int samplingInterval) {
    super(type, samplingInterval);
    tracksBuffers = type == ByteBuf.class;
  }

  /** Netty's factory looks for this constructor too, and logs an error without it. */
  public BufferTracker(Class<?> type, int samplingInterval, long unusedMaxActive) {
    this(type, samplingInterval);
  }

  @Override
  public ResourceLeakTracker<T> track(T resource) {
    return tracksBuffers ? trackForcibly(resource) : super.track(resource);
  }

  @Override
  public ResourceLeakTracker<T> trackForcibly(T resource) {
    if (!tracksBuffers) {
      return super.trackForcibly(resource);
    }
    Throwable allocation = new Throwable("the buffer was allocated here");
    LeakCheck.UNRELEASED.add(allocation);
    return new ResourceLeakTracker<>() {
      @Override
      public void record() {}

      @Override
      public void record(Object hint) {}

      @Override
      public boolean close(T released) {
        LeakCheck.UNRELEASED.remove(allocation);
        return true;
      }
    };
  }

  @Override
  public boolean isRecordEnabled() {
    return false;
  }
}
