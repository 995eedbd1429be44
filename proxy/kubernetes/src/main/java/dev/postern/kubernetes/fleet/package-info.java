/** Policies, grants and approvals as objects, and the commands that reach every node's proxy. */
@NullMarked
package dev.postern.kubernetes.fleet;

import org.jspecify.annotations.NullMarked;
