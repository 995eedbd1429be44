/** One request's life, the same for every HTTP version. Knows no listener and no codec. */
@NullMarked
package dev.postern.engine.exchange;

import org.jspecify.annotations.NullMarked;
