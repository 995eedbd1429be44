/** Turns a file's bytes into text. Uses no other package. */
@NullMarked
package dev.postern.core.text;

import org.jspecify.annotations.NullMarked;
