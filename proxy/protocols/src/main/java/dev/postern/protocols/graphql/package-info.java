/** Reads the root fields of GraphQL requests. Only this package has the GraphQL library. */
@NullMarked
package dev.postern.protocols.graphql;

import org.jspecify.annotations.NullMarked;
