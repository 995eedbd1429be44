/** The API server's client, and the node topology's identity: from a source address to a Pod. */
@NullMarked
package dev.postern.kubernetes.node;

import org.jspecify.annotations.NullMarked;
