package dev.postern.control.service;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import dev.postern.control.live.ControlException;

/** The running proxies, as the commands and the console call them. */
public interface Proxies {
  /** The items of all the proxies. */
  ArrayNode list(String target) throws ControlException;

  /** Makes the change at the proxy that knows what the call names. */
  JsonNode change(String method, String target, String body) throws ControlException;

  void tellAll(String target, String body) throws ControlException;

  /** Fails if the last call's result lacks some proxy's part. */
  void requireAllAnswered() throws ControlException;
}
