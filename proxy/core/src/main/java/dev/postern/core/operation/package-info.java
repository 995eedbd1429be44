/**
 * What a request asks for inside its body, and the rules on that: {@code mcp}, {@code graphql} and
 * {@code llm}. It reads no body: the inspectors of the {@code protocols} module do.
 */
@NullMarked
package dev.postern.core.operation;

import org.jspecify.annotations.NullMarked;
