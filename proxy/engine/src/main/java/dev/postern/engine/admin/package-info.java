/** The admin port: health and metrics. It changes nothing. */
@NullMarked
package dev.postern.engine.admin;

import org.jspecify.annotations.NullMarked;
