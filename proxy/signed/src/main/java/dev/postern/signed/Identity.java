package dev.postern.signed;

import dev.postern.core.identity.Account;
import dev.postern.core.identity.Client;
import dev.postern.core.identity.ClientEntry;
import dev.postern.core.identity.Terms;
import java.net.InetAddress;
import java.time.Instant;
import java.util.Map;

/**
 * Who a certificate or a token has proved its holder to be.
 *
 * @param subject what tells it from its entry's other clients; empty if there are none
 */
record Identity(ClientEntry entry, String subject, Instant expires, Map<String, String> variables) {
  Client at(InetAddress source) {
    String name = subject.isEmpty() ? entry.name() : entry.name() + "/" + subject;
    Terms terms = new Terms(new Account(null, name), entry.namesBySni(), expires, variables);
    return Client.named(name, source, entry.policy()).under(terms);
  }
}
