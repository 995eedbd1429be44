/**
 * Reads audit logs for the people who review them: lists, sums and verifies, in bounded memory. A
 * log's text is hostile. Nothing here shares code with the writer, so each checks the other.
 */
@NullMarked
package dev.postern.tools.audit.review;

import org.jspecify.annotations.NullMarked;
