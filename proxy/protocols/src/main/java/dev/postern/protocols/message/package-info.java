/**
 * What the protocols share: strict JSON in bounded memory, and the messages of a body, an event
 * stream or a WebSocket.
 */
@NullMarked
package dev.postern.protocols.message;

import org.jspecify.annotations.NullMarked;
