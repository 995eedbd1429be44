/** What the unit tests and the black-box tests share. May use no class of the product. */
package dev.postern.testkit;
