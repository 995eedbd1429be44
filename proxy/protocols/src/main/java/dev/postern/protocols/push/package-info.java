/** Reads the commands of a git push. */
@NullMarked
package dev.postern.protocols.push;

import org.jspecify.annotations.NullMarked;
