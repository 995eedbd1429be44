package dev.postern.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;

@EnabledOnOs(OS.LINUX)
class ReservedPortsTest {
  @Test
  void aServerCanListenOnAPortThatNoOtherRunCanReserve() throws IOException {
    int port = ReservedPorts.next();
    InetAddress loopback = InetAddress.getLoopbackAddress();

    try (Socket otherRun = new Socket()) {
      assertThatThrownBy(() -> otherRun.bind(new InetSocketAddress(loopback, port)))
          .isInstanceOf(BindException.class);
    }
    try (ServerSocket server = new ServerSocket(port, 1, loopback)) {
      assertThat(server.isBound()).isTrue();
    }
  }
}
