/**
 * Runs one command with the proxy as its only network: the mounts, the bridge inside, signals, and
 * the final summary. Knows nothing of the configuration, and uses no Netty.
 */
@NullMarked
package dev.postern.tools.exec;

import org.jspecify.annotations.NullMarked;
