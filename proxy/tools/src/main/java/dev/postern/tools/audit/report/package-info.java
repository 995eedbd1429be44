/**
 * The audit report: bounded tallies of a log of any size, and the HTML page that shows them. The
 * page's markup, style and script are this package's resources.
 */
@NullMarked
package dev.postern.tools.audit.report;

import org.jspecify.annotations.NullMarked;
