/**
 * Puts a secret into a request, and keeps it out of responses. The only package that turns one into
 * wire bytes.
 */
@NullMarked
package dev.postern.engine.credential;

import org.jspecify.annotations.NullMarked;
