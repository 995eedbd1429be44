package dev.postern.app.cli;

import com.fasterxml.jackson.databind.json.JsonMapper;

/** A command's result for a script. */
final class Json {
  private Json() {}

  static void print(Object value) {
    System.out.println(new JsonMapper().valueToTree(value).toPrettyString());
  }
}
