/**
 * Identity in the node topology: from a source address to a Pod. May use {@code api} and {@code
 * binding}.
 */
@NullMarked
package dev.postern.kubernetes.node;

import org.jspecify.annotations.NullMarked;
