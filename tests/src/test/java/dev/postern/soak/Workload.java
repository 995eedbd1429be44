package dev.postern.soak;

import com.fasterxml.jackson.databind.JsonNode;
import dev.postern.kit.Load;
import dev.postern.kit.Postern;
import dev.postern.kit.Setup;
import java.util.List;

/**
 * One part of the mix: its origins, its rules, and well-behaved clients that check every answer.
 * The clients call from 127.0.0.1, and count each request that must leave a record.
 */
interface Workload {
  /** Items of the policy's {@code allow}, one on each line. */
  String rules();

  /** Entries of the policy's {@code credentials}. */
  default List<String> credentials() {
    return List.of();
  }

  /** Items of the config's {@code clients}. */
  default List<String> clients() {
    return List.of();
  }

  default void configure(Setup setup) {}

  void drive(Postern postern, Load load);

  /** Checks the {@code request} records, once the proxy has stopped. */
  default void checkRecords(List<JsonNode> records) {}
}
