/**
 * What both sides of the proxy share: messages and legs that hide the HTTP version, and their wire
 * forms. Uses Netty, {@code workaround}, {@code net} and {@code refusal}.
 */
@NullMarked
package dev.postern.engine.http;

import org.jspecify.annotations.NullMarked;
