package dev.postern.substrate;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import com.google.protobuf.ByteString;
import dev.postern.core.net.Authority;
import dev.postern.core.refusal.Misconfigured;
import dev.postern.engine.http.Transport;
import dev.postern.engine.state.Pem;
import dev.postern.engine.tls.Reloaded;
import io.grpc.CallOptions;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.netty.GrpcSslContexts;
import io.grpc.netty.NettyChannelBuilder;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.StreamObserver;
import io.netty.channel.EventLoopGroup;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** gRPC over mutual TLS to Substrate's control service, on a thread of its own. */
final class ControlChannel implements AutoCloseable {
  private static final int MAX_ANSWER_BYTES = 4 << 20;
  private static final MethodDescriptor<ProtoMessage, ProtoMessage> GET_ACTOR =
      MethodDescriptor.newBuilder(new Marshaller(), new Marshaller())
          .setType(MethodDescriptor.MethodType.UNARY)
          .setFullMethodName(GetActor.METHOD)
          .build();

  private final Authority control;
  private final Reloaded<SslContext> tls;
  private final EventLoopGroup loop;
  private volatile ManagedChannel channel;

  /** Reads the TLS files. The first call connects. */
  ControlChannel(SubstrateSettings settings) throws Misconfigured {
    control = settings.control();
    tls =
        new Reloaded<>(
            List.of(settings.credentialBundle(), settings.caFile()), () -> loadTls(settings));
    loop = Transport.newLoops("substrate-control", 1);
    channel = newChannel();
  }

  /** Never blocks. Completes only once the call has ended with the status OK. */
  CompletableFuture<ProtoMessage> getActor(ActorRef actor, Duration timeout) {
    CallOptions options = CallOptions.DEFAULT.withDeadlineAfter(timeout.toMillis(), MILLISECONDS);
    return CompletableFuture.completedFuture(actor)
        .thenComposeAsync(
            asked -> {
              Answer answer = new Answer();
              ClientCalls.asyncUnaryCall(
                  channel.newCall(GET_ACTOR, options), GetActor.request(asked), answer);
              return answer.result;
            },
            loop);
  }

  /** Follows the TLS files, and ends gRPC's backoff, which would outlast an outage by minutes. */
  synchronized void refresh() {
    ManagedChannel old = channel;
    if (!old.isShutdown() && tls.refresh()) {
      channel = newChannel();
      // On the loop, so that no call starts on a channel that is shut down.
      loop.execute(old::shutdown);
    }
    channel.resetConnectBackoff();
  }

  @Override
  public synchronized void close() {
    channel.shutdownNow();
    var unused = loop.shutdownGracefully(100, 1000, MILLISECONDS);
  }

  private ManagedChannel newChannel() {
    return NettyChannelBuilder.forTarget("dns:///" + control.host() + ":" + control.port())
        .sslContext(tls.get())
        .eventLoopGroup(loop)
        .channelFactory(Transport::newSocket)
        .directExecutor()
        .proxyDetector(address -> null)
        .disableServiceConfigLookUp()
        // The service is headless: its name has an address for each replica.
        .defaultLoadBalancingPolicy("round_robin")
        .keepAliveTime(30, SECONDS)
        .keepAliveTimeout(5, SECONDS)
        .maxInboundMessageSize(MAX_ANSWER_BYTES)
        .build();
  }

  private static SslContext loadTls(SubstrateSettings settings) throws Misconfigured {
    Pem own = Pem.read(settings.credentialBundle(), "substrate.credentialBundle");
    Pem roots = Pem.read(settings.caFile(), "substrate.caFile");
    try {
      // The JDK's contexts need no release, so one can be dropped while calls still use it.
      return GrpcSslContexts.configure(SslContextBuilder.forClient(), SslProvider.JDK)
          .keyManager(own.privateKey(), own.certificates())
          .trustManager(roots.certificates())
          .build();
    } catch (SSLException e) {
      throw new Misconfigured(
          settings.credentialBundle() + ": cannot be used for TLS: " + e.getMessage(), e);
    }
  }

  private static final class Answer implements StreamObserver<ProtoMessage> {
    final CompletableFuture<ProtoMessage> result = new CompletableFuture<>();
    private @Nullable ProtoMessage message;

    @Override
    public void onNext(ProtoMessage value) {
      message = value;
    }

    @Override
    public void onError(Throwable failure) {
      result.completeExceptionally(failure);
    }

    @Override
    public void onCompleted() {
      result.complete(message == null ? ProtoMessage.of() : message);
    }
  }

  static final class Marshaller implements MethodDescriptor.Marshaller<ProtoMessage> {
    @Override
    public InputStream stream(ProtoMessage message) {
      return message.bytes().newInput();
    }

    @Override
    public ProtoMessage parse(InputStream in) {
      try {
        return new ProtoMessage(ByteString.readFrom(in));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }
}
