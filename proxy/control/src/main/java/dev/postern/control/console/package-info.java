/** Serves the console's page on loopback, and passes its calls on to the control API. */
@NullMarked
package dev.postern.control.console;

import org.jspecify.annotations.NullMarked;
