/**
 * Access to the API server, for the node's proxy and the injector alike: connections, queries, the
 * list-and-watch loop, and objects as JSON. May use {@code core}.
 */
@NullMarked
package dev.postern.kubernetes.api;

import org.jspecify.annotations.NullMarked;
