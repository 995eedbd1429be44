package dev.postern.engine.metrics;

import io.prometheus.metrics.config.PrometheusProperties;
import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.GaugeWithCallback;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URL;
import java.util.List;
import java.util.Map;
import java.util.function.DoubleSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The metrics of one program, and their text for Prometheus. */
public final class Registry {
  static {
    // The library would look for its settings on the class path, and index the whole jar to find
    // none. That is a tenth of start-up.
    Thread thread = Thread.currentThread();
    ClassLoader usual = thread.getContextClassLoader();
    thread.setContextClassLoader(
        new ClassLoader(null) {
          @Override
          public @Nullable URL getResource(String name) {
            return null;
          }
        });
    try {
      PrometheusProperties.get();
    } finally {
      thread.setContextClassLoader(usual);
    }
  }

  private final PrometheusRegistry registry = new PrometheusRegistry();

  public Counter counter(String name, String help, String... labels) {
    return Counter.builder()
        .name(name)
        .help(help)
        .labelNames(labels)
        .withoutExemplars()
        .register(registry);
  }

  /** Of durations, from a local origin's to a slow model's. */
  Histogram seconds(String name, String help, String... labels) {
    return Histogram.builder()
        .name(name)
        .help(help)
        .labelNames(labels)
        .classicOnly()
        .classicUpperBounds(0.001, 0.005, 0.025, 0.1, 0.25, 1, 2.5, 10, 30, 120)
        .withoutExemplars()
        .register(registry);
  }

  public void gauge(String name, String help, DoubleSupplier value) {
    GaugeWithCallback.builder()
        .name(name)
        .help(help)
        .callback(sample -> sample.call(value.getAsDouble()))
        .register(registry);
  }

  /** A gauge with one series for each list of label values that the supplier gives. */
  public void gauge(
      String name, String help, Supplier<Map<List<String>, Double>> series, String... labels) {
    GaugeWithCallback.builder()
        .name(name)
        .help(help)
        .labelNames(labels)
        .callback(
            sample ->
                series
                    .get()
                    .forEach((values, value) -> sample.call(value, values.toArray(String[]::new))))
        .register(registry);
  }

  public byte[] scrape() {
    var text = new ByteArrayOutputStream();
    try {
      PrometheusTextFormatWriter.create().write(text, registry.scrape());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return text.toByteArray();
  }
}
