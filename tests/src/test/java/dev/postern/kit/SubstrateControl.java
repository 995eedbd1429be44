package dev.postern.kit;

import static dev.postern.kit.Steps.unchecked;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnknownFieldSet;
import com.google.protobuf.UnknownFieldSet.Field;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerCredentials;
import io.grpc.ServerServiceDefinition;
import io.grpc.Status;
import io.grpc.TlsServerCredentials;
import io.grpc.netty.shaded.io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** A mock of Agent Substrate's control service: {@code GetActor}, over mutual TLS. */
public final class SubstrateControl implements AutoCloseable {
  private static final String SERVICE = "substrate.ateapi.v1.Control";

  public enum State {
    RESUMING(1),
    RUNNING(2),
    SUSPENDED(4);

    private final int number;

    State(int number) {
      this.number = number;
    }
  }

  private final Map<String, State> actors = new ConcurrentHashMap<>();
  private final Server server;
  private final String yaml;

  /** It knows no actor at first, and stops with the lab. */
  public static SubstrateControl start(Lab lab) {
    return lab.own(new SubstrateControl(lab));
  }

  private SubstrateControl(Lab lab) {
    TestCa ca = new TestCa(lab.folder());
    Path own = ca.issue("127.0.0.1").bundle(lab);
    ServerCredentials tls =
        unchecked(
            () ->
                TlsServerCredentials.newBuilder()
                    .keyManager(own.toFile(), own.toFile())
                    .trustManager(ca.certificateFile().toFile())
                    .clientAuth(TlsServerCredentials.ClientAuth.REQUIRE)
                    .build());
    var method =
        MethodDescriptor.newBuilder(new Marshaller(), new Marshaller())
            .setType(MethodDescriptor.MethodType.UNARY)
            .setFullMethodName(SERVICE + "/GetActor")
            .build();
    server =
        NettyServerBuilder.forAddress(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), tls)
            .addService(
                ServerServiceDefinition.builder(SERVICE)
                    .addMethod(method, ServerCalls.asyncUnaryCall(this::getActor))
                    .build())
            .build();
    unchecked(() -> server.start());
    yaml =
        "{control: '127.0.0.1:%d', caFile: '%s', credentialBundle: '%s'}"
            .formatted(
                server.getPort(), ca.certificateFile(), ca.issue("gateway.test").bundle(lab));
  }

  /** The value of the config's {@code substrate}. */
  public String yaml() {
    return yaml;
  }

  public int port() {
    return server.getPort();
  }

  public SubstrateControl set(String atespace, String actor, State state) {
    actors.put(atespace + "/" + actor, state);
    return this;
  }

  private void getActor(UnknownFieldSet request, StreamObserver<UnknownFieldSet> call) {
    UnknownFieldSet ref = unchecked(() -> UnknownFieldSet.parseFrom(get(request, 1)));
    State state = actors.get(get(ref, 1).toStringUtf8() + "/" + get(ref, 2).toStringUtf8());
    if (state == null) {
      call.onError(Status.NOT_FOUND.asException());
      return;
    }
    UnknownFieldSet.Builder status = UnknownFieldSet.newBuilder().mergeVarintField(1, state.number);
    call.onNext(
        UnknownFieldSet.newBuilder()
            .addField(1, field(ref.toByteString()))
            .addField(5, field(status.build().toByteString()))
            .build());
    call.onCompleted();
  }

  private static ByteString get(UnknownFieldSet message, int number) {
    return message.getField(number).getLengthDelimitedList().get(0);
  }

  private static Field field(ByteString value) {
    return Field.newBuilder().addLengthDelimited(value).build();
  }

  @Override
  public void close() {
    unchecked(() -> server.shutdownNow().awaitTermination());
  }

  private static final class Marshaller implements MethodDescriptor.Marshaller<UnknownFieldSet> {
    @Override
    public InputStream stream(UnknownFieldSet message) {
      return message.toByteString().newInput();
    }

    @Override
    public UnknownFieldSet parse(InputStream in) {
      return unchecked(() -> UnknownFieldSet.parseFrom(in));
    }
  }
}
