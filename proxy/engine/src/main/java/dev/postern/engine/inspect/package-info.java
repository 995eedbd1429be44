/**
 * The seams through which a protocol reads a request's body and its response. The pipeline knows
 * these, and no protocol.
 */
@NullMarked
package dev.postern.engine.inspect;

import org.jspecify.annotations.NullMarked;
