/**
 * Makes the JVM's start-up caches at installation, by running Postern against a server of its own.
 * No running proxy loads any of this.
 */
@NullMarked
package dev.postern.app.training;

import org.jspecify.annotations.NullMarked;
