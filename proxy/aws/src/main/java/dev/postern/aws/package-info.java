/**
 * Signs requests to AWS again, with the real keys. May use {@code core} and {@code engine}. Only
 * {@code Signature} uses AWS's library, so that it loads only when a policy needs it.
 */
@NullMarked
package dev.postern.aws;

import org.jspecify.annotations.NullMarked;
