package dev.postern.control.service;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.node.ObjectNode;
import com.google.common.base.Ascii;
import com.google.common.hash.HashFunction;
import com.google.common.hash.Hashing;
import dev.postern.control.live.ControlJson;
import dev.postern.control.live.PendingApproval;
import dev.postern.core.operation.Operation;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.secret.Secret;
import dev.postern.engine.secret.SecretUnavailable;
import dev.postern.engine.secret.StartUpSecret;
import dev.postern.engine.upstream.OwnCalls;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.time.Duration;
import java.time.Instant;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Announces each pending approval, signed as Standard Webhooks specifies. It sends what the audit
 * log would hold, and no query, header or body: a chat keeps what it is sent.
 */
public final class Webhook implements Consumer<PendingApproval>, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Webhook.class);
  private static final String SECRET_PREFIX = "whsec_";
  private static final int MIN_KEY_BYTES = 16;
  private static final int MAX_WAITING = 1000;
  private static final int MAX_ITEMS = 32;
  private static final List<Duration> PAUSES =
      List.of(Duration.ZERO, Duration.ofSeconds(1), Duration.ofSeconds(5));

  private final ControlSettings.Hook settings;
  private final HashFunction signer;
  private final OwnCalls calls;
  private final ThreadPoolExecutor sender =
      new ThreadPoolExecutor(
          1,
          1,
          0,
          TimeUnit.SECONDS,
          new ArrayBlockingQueue<>(MAX_WAITING),
          new DefaultThreadFactory("webhook", true),
          (dropped, pool) -> LOG.warn("The webhook is behind, and an approval is not announced"));

  public Webhook(ControlSettings.Hook settings, OwnCalls calls, Map<String, String> environment)
      throws Misconfigured {
    this.settings = settings;
    this.calls = calls;
    signer =
        Hashing.hmacSha256(
            key(StartUpSecret.read("control.webhook", settings.secret(), environment)));
  }

  @Override
  public void accept(PendingApproval approval) {
    ObjectNode event = ControlJson.MAPPER.createObjectNode();
    event.put("type", "approval.pending").put("timestamp", approval.since().toString());
    ObjectNode data =
        event.putObject("data").put("id", approval.id()).put("client", approval.client());
    data.put("rule", approval.rule())
        .put("method", approval.method())
        .put("url", approval.address());
    approval.refs().stream().limit(MAX_ITEMS).forEach(data.putArray("refs")::add);
    approval.operations().stream()
        .limit(MAX_ITEMS)
        .map(Webhook::asRecorded)
        .forEach(data.putArray("operations")::add);
    String id = approval.id();
    String body = ControlJson.write(event);
    sender.execute(() -> send(id, body));
  }

  @Override
  public void close() {
    sender.shutdownNow();
  }

  private void send(String id, String body) {
    String problem = "";
    for (Duration pause : PAUSES) {
      try {
        Thread.sleep(pause.toMillis());
        int status =
            calls
                .send(new OwnCalls.Call(settings.url(), headers(id, body), body, settings.opened()))
                .status();
        if (status / 100 == 2) {
          return;
        }
        problem = "it answered " + status;
      } catch (SecretUnavailable e) {
        problem = String.valueOf(e.getMessage());
      } catch (InterruptedException stopping) {
        return;
      }
    }
    LOG.error("The webhook did not take approval {}: {}", id, problem);
  }

  private Map<String, String> headers(String id, String body) {
    String time = Long.toString(Instant.now().getEpochSecond());
    byte[] signature = signer.hashString(id + "." + time + "." + body, UTF_8).asBytes();
    return Map.of(
        "Content-Type",
        "application/json",
        "webhook-id",
        id,
        "webhook-timestamp",
        time,
        "webhook-signature",
        "v1," + Base64.getEncoder().encodeToString(signature));
  }

  private static String asRecorded(String operation) {
    try {
      Operation parsed = Operation.parse(operation);
      return parsed.type().code() + " " + Ascii.truncate(parsed.recorded(), 128, "...");
    } catch (Refused unnamed) {
      return operation;
    }
  }

  private static byte[] key(Secret secret) throws Misconfigured {
    String text = new String(secret.reveal(), UTF_8);
    try {
      byte[] key =
          Base64.getDecoder()
              .decode(
                  text.startsWith(SECRET_PREFIX) ? text.substring(SECRET_PREFIX.length()) : text);
      if (key.length >= MIN_KEY_BYTES) {
        return key;
      }
    } catch (IllegalArgumentException notBase64) {
      // The message below says what it must be.
    }
    throw new Misconfigured(
        "control.webhook: its secret is not 16 bytes or more in Base64 (openssl rand -base64 32)");
  }
}
