package dev.postern.core.policy;

/**
 * The file that a policy was read from.
 *
 * @param text its content, decoded, with no byte order mark
 * @param hash the SHA-256 of its bytes, in hexadecimal
 */
public record PolicySource(String fileName, String text, String hash) {}
