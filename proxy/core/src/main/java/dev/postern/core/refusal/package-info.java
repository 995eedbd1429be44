/** Why a request may be refused: one table of reasons. Uses nothing else of Postern's. */
@NullMarked
package dev.postern.core.refusal;

import org.jspecify.annotations.NullMarked;
