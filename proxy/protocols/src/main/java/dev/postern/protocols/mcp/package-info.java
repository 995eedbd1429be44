/** Reads MCP's JSON-RPC requests, and filters the lists in its responses. */
@NullMarked
package dev.postern.protocols.mcp;

import org.jspecify.annotations.NullMarked;
