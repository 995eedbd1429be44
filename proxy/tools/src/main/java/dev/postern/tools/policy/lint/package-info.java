/**
 * What a policy's author is told before it runs: errors, failed tests, warnings, and why a request
 * is decided as it is. May use {@code policy} and what that uses. Opens no socket.
 */
@NullMarked
package dev.postern.tools.policy.lint;

import org.jspecify.annotations.NullMarked;
