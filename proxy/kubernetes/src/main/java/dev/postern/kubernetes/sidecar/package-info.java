/**
 * The sidecar topology: which Pods may have one, what is added to them, and who it serves. No API
 * calls.
 */
@NullMarked
package dev.postern.kubernetes.sidecar;

import org.jspecify.annotations.NullMarked;
