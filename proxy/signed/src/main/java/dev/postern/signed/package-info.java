/** Clients that prove who they are by a certificate or a signed token. */
@NullMarked
package dev.postern.signed;

import org.jspecify.annotations.NullMarked;
