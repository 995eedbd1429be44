/**
 * The variables and trust files that point ordinary tools at the proxy. May use {@code policy} and
 * {@code state}.
 */
@NullMarked
package dev.postern.engine.toolenv;

import org.jspecify.annotations.NullMarked;
