/** The commands, and the wiring of everything else by constructors. */
@NullMarked
package dev.postern.app.cli;

import org.jspecify.annotations.NullMarked;
