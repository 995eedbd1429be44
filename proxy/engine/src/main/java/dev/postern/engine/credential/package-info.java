/**
 * Puts a secret into a request, and keeps it out of responses. The only package that turns a secret
 * into wire bytes.
 */
@NullMarked
package dev.postern.engine.credential;

import org.jspecify.annotations.NullMarked;
