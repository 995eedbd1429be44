/** Reads calls to model providers, and counts their tokens against a budget. */
@NullMarked
package dev.postern.protocols.llm;

import org.jspecify.annotations.NullMarked;
