package dev.postern.substrate;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.engine.state.Pem;
import dev.postern.engine.tls.Certificates;
import io.grpc.MethodDescriptor;
import io.grpc.Server;
import io.grpc.ServerServiceDefinition;
import io.grpc.TlsServerCredentials;
import io.grpc.netty.NettyServerBuilder;
import io.grpc.stub.ServerCalls;
import io.grpc.stub.StreamObserver;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.math.BigInteger;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.security.KeyPair;
import java.time.Instant;
import java.util.Date;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import org.bouncycastle.asn1.x500.X500Name;
import org.bouncycastle.asn1.x509.Extension;
import org.bouncycastle.asn1.x509.GeneralName;
import org.bouncycastle.asn1.x509.GeneralNames;
import org.bouncycastle.cert.jcajce.JcaX509v3CertificateBuilder;
import org.bouncycastle.operator.jcajce.JcaContentSignerBuilder;

/** A gRPC server on loopback that requires a client certificate, and answers by a script. */
final class ControlServer implements AutoCloseable {
  final List<ProtoMessage> requests = new CopyOnWriteArrayList<>();
  volatile Consumer<StreamObserver<ProtoMessage>> script = call -> {};
  private final Server server;

  ControlServer(String bundle, String trustedClient) throws Exception {
    var method =
        MethodDescriptor.newBuilder(
                new ControlChannel.Marshaller(), new ControlChannel.Marshaller())
            .setType(MethodDescriptor.MethodType.UNARY)
            .setFullMethodName("substrate.ateapi.v1.Control/GetActor")
            .build();
    var tls =
        TlsServerCredentials.newBuilder()
            .keyManager(stream(bundle), stream(bundle))
            .trustManager(stream(trustedClient))
            .clientAuth(TlsServerCredentials.ClientAuth.REQUIRE)
            .build();
    server =
        NettyServerBuilder.forAddress(
                new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), tls)
            .addService(
                ServerServiceDefinition.builder("substrate.ateapi.v1.Control")
                    .addMethod(
                        method,
                        ServerCalls.asyncUnaryCall(
                            (request, call) -> {
                              script.accept(call);
                              requests.add(request);
                            }))
                    .build())
            .build()
            .start();
  }

  int port() {
    return server.getPort();
  }

  /** A key and its self-signed certificate, in PEM. */
  static String bundle(String address) throws Exception {
    KeyPair key = Certificates.newKey();
    X500Name name = new X500Name("CN=" + UUID.randomUUID());
    var certificate =
        new JcaX509v3CertificateBuilder(
                name,
                BigInteger.ONE,
                Date.from(Instant.now().minusSeconds(3600)),
                Date.from(Instant.now().plusSeconds(3600)),
                name,
                key.getPublic())
            .addExtension(
                Extension.subjectAlternativeName,
                false,
                new GeneralNames(new GeneralName(GeneralName.iPAddress, address)))
            .build(new JcaContentSignerBuilder("SHA256withECDSA").build(key.getPrivate()));
    return Pem.encode("PRIVATE KEY", key.getPrivate().getEncoded())
        + Pem.encode("CERTIFICATE", certificate.getEncoded());
  }

  private static InputStream stream(String pem) {
    return new ByteArrayInputStream(pem.getBytes(UTF_8));
  }

  @Override
  public void close() {
    try {
      server.shutdownNow().awaitTermination();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
