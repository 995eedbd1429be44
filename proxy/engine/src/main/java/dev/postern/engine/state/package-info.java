/** The state folder, and the PEM files in it and beside it. May use {@code refusal}. */
@NullMarked
package dev.postern.engine.state;

import org.jspecify.annotations.NullMarked;
