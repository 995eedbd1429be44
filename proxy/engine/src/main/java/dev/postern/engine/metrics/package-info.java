/** The Prometheus metrics. No label takes a value that a client chose. */
@NullMarked
package dev.postern.engine.metrics;

import org.jspecify.annotations.NullMarked;
