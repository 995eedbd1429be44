/** The control API: its server, its client and its webhook. */
@NullMarked
package dev.postern.control.service;

import org.jspecify.annotations.NullMarked;
