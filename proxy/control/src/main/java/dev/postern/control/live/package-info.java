/**
 * What people have decided while the proxy runs: temporary clients, grants and approvals. It keeps
 * them in the state folder, and knows no HTTP.
 */
@NullMarked
package dev.postern.control.live;

import org.jspecify.annotations.NullMarked;
