/**
 * What is particular to Agent Substrate: its control service, its CA pool and its egress policy.
 * May use {@code policy}, {@code tls}, {@code http} and the rows above those. Only it has gRPC.
 */
@NullMarked
package dev.postern.substrate;

import org.jspecify.annotations.NullMarked;
