/**
 * What past traffic says about a policy: the rules that would have allowed it, and what another
 * policy would change. May use {@code policy} and {@code review}, and trusts no text in a record.
 */
@NullMarked
package dev.postern.tools.policy.advice;

import org.jspecify.annotations.NullMarked;
