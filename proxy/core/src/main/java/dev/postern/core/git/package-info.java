/**
 * Git's smart HTTP protocol, as far as it takes to read a push's commands and to refuse one. Pure.
 */
@NullMarked
package dev.postern.core.git;

import org.jspecify.annotations.NullMarked;
