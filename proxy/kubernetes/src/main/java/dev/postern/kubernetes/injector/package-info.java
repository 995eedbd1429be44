/**
 * The admission webhook, and the objects that it keeps in each labelled namespace. Decisions are
 * made on JSON trees, so that fields which Postern does not know survive.
 */
@NullMarked
package dev.postern.kubernetes.injector;

import org.jspecify.annotations.NullMarked;
