/**
 * The operator's file, flags and environment, read into one {@link dev.postern.app.config.Config}.
 * Each section of the file has a class. May use every package but {@code cli}.
 */
@NullMarked
package dev.postern.app.config;

import org.jspecify.annotations.NullMarked;
