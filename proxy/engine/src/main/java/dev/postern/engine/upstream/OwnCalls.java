package dev.postern.engine.upstream;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Suppliers;
import dev.postern.core.net.Authority;
import dev.postern.core.net.Cidr;
import dev.postern.core.net.HttpsUrl;
import dev.postern.core.net.Limits;
import dev.postern.core.net.Scheme;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.OriginLeg;
import dev.postern.engine.http.RequestHead;
import dev.postern.engine.http.ResponseHead;
import dev.postern.engine.secret.SecretUnavailable;
import dev.postern.engine.tls.UpstreamTls;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.EventLoop;
import io.netty.handler.codec.http.DefaultHttpHeaders;
import io.netty.handler.codec.http.EmptyHttpHeaders;
import io.netty.handler.codec.http.HttpHeaders;
import java.io.ByteArrayOutputStream;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Postern's own HTTPS calls, to whoever mints its tokens and to its webhook. They take a request's
 * way: the same resolver, address guard, upstream proxy and TLS checks. A redirect is never
 * followed.
 */
public final class OwnCalls {
  private static final Duration TIMEOUT = Duration.ofSeconds(10);
  private static final int MAX_BYTES = 1 << 20;

  /** {@code headers} and {@code body} may hold secrets. With an empty body, it is a GET. */
  public record Call(HttpsUrl url, Map<String, String> headers, String body, List<Cidr> opened) {
    @Override
    public String toString() {
      return "a call to " + url;
    }
  }

  public record Answer(int status, HttpHeaders headers, String body) {
    @Override
    public String toString() {
      return "Answer[" + status + "]";
    }
  }

  private final EventLoop loop;
  private final AddressGuard guard;
  private final Supplier<Resolver> resolver;
  private final Supplier<Origins> origins;

  public OwnCalls(
      EventLoop loop,
      AddressGuard guard,
      UpstreamTls tls,
      UpstreamSettings settings,
      Limits limits) {
    this.loop = loop;
    this.guard = guard;
    this.resolver = Suppliers.memoize(() -> new Resolver(loop, settings, limits));
    this.origins = Suppliers.memoize(() -> new Origins(loop, tls, limits));
  }

  /** Blocks, so no event loop may call it. */
  public Answer send(Call call) throws SecretUnavailable {
    Reply reply = new Reply();
    try {
      loop.execute(() -> start(call, reply));
      return reply.answer.get(TIMEOUT.toMillis(), TimeUnit.MILLISECONDS);
    } catch (ExecutionException e) {
      Refused why = Refused.from(e.getCause(), Reason.INTERNAL_ERROR, "The call failed.");
      throw new SecretUnavailable(
          why.reason() == Reason.PRIVATE_ADDRESS
              ? call.url().host()
                  + " has an address that the credential's \"private\" does not open"
              : why.getMessage() + " (calling " + call.url().host() + ")");
    } catch (TimeoutException e) {
      throw new SecretUnavailable(call.url().host() + " did not answer in time");
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new SecretUnavailable("Postern is stopping");
    } finally {
      if (reply.answer.cancel(false)) {
        loop.execute(reply::release);
      }
    }
  }

  private void start(Call call, Reply reply) {
    resolver
        .get()
        .resolve(call.url().authority().host())
        .thenCompose(answers -> open(call, answers, reply.dial))
        .thenAccept(origin -> reply.request(call, origin))
        .exceptionally(
            failure -> {
              reply.answer.completeExceptionally(failure);
              reply.release();
              return null;
            });
  }

  private CompletableFuture<OriginLeg> open(Call call, Answers answers, Dial dial) {
    Authority target = call.url().authority();
    try {
      Vetted vetted = guard.vet(target, answers.addresses(), call.opened());
      // A new connection, since a call that may have spent a refresh token cannot be sent again.
      return origins
          .get()
          .openFresh(new Route(Scheme.HTTPS, target, "", "", null), vetted, false, dial);
    } catch (Refused why) {
      return CompletableFuture.failedFuture(why);
    }
  }

  /** One call's connection and its answer so far. Only the future is for other threads. */
  private static final class Reply implements OriginLeg.Listener {
    final CompletableFuture<Answer> answer = new CompletableFuture<>();
    final Dial dial = new Dial();
    private final ByteArrayOutputStream body = new ByteArrayOutputStream();
    private @Nullable OriginLeg origin;
    private @Nullable ResponseHead head;

    void request(Call call, OriginLeg leg) {
      dial.succeeded();
      origin = leg;
      if (answer.isDone()) {
        release();
        return;
      }
      byte[] content = call.body().getBytes(UTF_8);
      boolean bodyless = content.length == 0;
      HttpHeaders headers = new DefaultHttpHeaders();
      headers.add("Host", call.url().host()).add("User-Agent", "Postern");
      call.headers().forEach(headers::add);
      if (!bodyless) {
        headers.addInt("Content-Length", content.length);
      }
      String method = bodyless ? "GET" : "POST";
      long length = bodyless ? -1 : content.length;
      leg.send(
          new RequestHead(method, call.url().target(), null, headers, length, bodyless, false),
          this);
      if (origin != null && !bodyless) {
        leg.write(Unpooled.wrappedBuffer(content));
      }
      if (origin != null) {
        leg.end(EmptyHttpHeaders.INSTANCE);
      }
    }

    void release() {
      dial.cancel();
      OriginLeg leg = origin;
      origin = null;
      if (leg != null) {
        leg.release();
      }
    }

    @Override
    public void onResponse(ResponseHead response) {
      head = response;
    }

    @Override
    public void onData(ByteBuf data) {
      body.writeBytes(ByteBufUtil.getBytes(data));
      data.release();
      if (body.size() > MAX_BYTES) {
        onBroken(new Refused(Reason.UPSTREAM_PROTOCOL, "The answer is longer than 1 MiB."));
      }
    }

    @Override
    public void onEnd(HttpHeaders trailers) {
      if (head == null) {
        onGone();
        return;
      }
      answer.complete(new Answer(head.code(), head.headers(), body.toString(UTF_8)));
      release();
    }

    /** An answer that was cut short does not parse. */
    @Override
    public void onEndInDoubt() {
      onEnd(EmptyHttpHeaders.INSTANCE);
    }

    @Override
    public void onGone() {
      onBroken(new Refused(Reason.UPSTREAM_PROTOCOL, "The server broke off."));
    }

    @Override
    public void onBroken(Refused why) {
      answer.completeExceptionally(why);
      release();
    }

    @Override
    public void onHeadSize(long textBytes, int fields) {}

    @Override
    public void onInterim(ResponseHead interim) {}

    @Override
    public void onWritable() {}
  }
}
