/**
 * The page of the audit report and the console, and what a report puts in it. The page's markup,
 * style and script are this package's resources.
 */
@NullMarked
package dev.postern.tools.audit.report;

import org.jspecify.annotations.NullMarked;
