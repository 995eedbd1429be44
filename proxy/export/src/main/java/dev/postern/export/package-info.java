/** Copies the audit log elsewhere, from its files. It alone has the OpenTelemetry libraries. */
@NullMarked
package dev.postern.export;

import org.jspecify.annotations.NullMarked;
