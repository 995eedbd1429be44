/**
 * The seams through which a person lets a request pass: grants, and approvals of held requests.
 * Where those are kept is not the engine's business.
 */
@NullMarked
package dev.postern.engine.consent;

import org.jspecify.annotations.NullMarked;
