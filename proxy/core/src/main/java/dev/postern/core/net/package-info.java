/**
 * Hosts, paths and addresses as types that are valid once they exist. Opens no socket and asks no
 * resolver. May use {@code refusal}.
 */
@NullMarked
package dev.postern.core.net;

import org.jspecify.annotations.NullMarked;
