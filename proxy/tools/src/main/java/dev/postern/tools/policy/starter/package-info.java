/** Drafts a first policy from the registries that a machine's tools use. May use {@code core}. */
@NullMarked
package dev.postern.tools.policy.starter;

import org.jspecify.annotations.NullMarked;
