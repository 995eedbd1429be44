/**
 * Strict reading of the policy and configuration files, with every problem tied to its line. Start
 * at {@link dev.postern.core.yaml.YamlFile}. May use {@code text}, {@code net} and {@code refusal}.
 */
@NullMarked
package dev.postern.core.yaml;

import org.jspecify.annotations.NullMarked;
