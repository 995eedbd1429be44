/** Finds a method override in a form or a JSON body, as the body streams. */
@NullMarked
package dev.postern.protocols.override;

import org.jspecify.annotations.NullMarked;
