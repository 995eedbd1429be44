/**
 * Which SandboxTemplate a Pod has, and what its annotations choose. Pure, and shared by admission
 * and the proxies.
 */
@NullMarked
package dev.postern.kubernetes.binding;

import org.jspecify.annotations.NullMarked;
