package dev.postern.substrate;

import dev.postern.core.net.Authority;
import java.nio.file.Path;

/**
 * How to reach Substrate's control service.
 *
 * @param caFile the roots of that service's certificate
 * @param credentialBundle Postern's own key and certificate chain, in one PEM file
 */
public record SubstrateSettings(Authority control, Path caFile, Path credentialBundle) {}
