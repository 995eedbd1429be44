package dev.postern.bench;

import java.util.ArrayList;
import java.util.List;

/** The figures that need a proxy of their own: memory. */
record Footprint(Rig rig, Peers peers, Loads loads) {
  static final String PEAK = "Resident at most, MiB";

  void sidecar(Results results) throws Exception {
    try (Peer peer = peers.start("postern-sidecar")) {
      loads.cpuPerRequest(peer, 10);
      loads.cpuPerTunnel(peer, 4);
      loads.cpuPerHttp2Request(peer, 3);
      loads.cpuMillisPerMegabyte(peer, rig.archive, 2);
      results.add("Sidecar: CPU per request, µs", peer.name(), loads.cpuPerRequest(peer, 2));
      results.add("Resident after load, MiB", peer.name(), peer.mebibytes("VmRSS"));
      results.add("Of that, not mapped from a file, MiB", peer.name(), peer.mebibytes("RssAnon"));
      results.add(PEAK, peer.name(), peer.mebibytes("VmHWM"));
    }
  }

  void openTunnels(Results results) throws Exception {
    try (Peer peer = peers.start("postern-node")) {
      List<Caller.Line> lines = new ArrayList<>();
      for (int count : List.of(500, 2000, 3500, 5000)) {
        loads.openUpTo(count, peer, lines);
        results.add(
            "Resident with " + count + " tunnels, MiB", peer.name(), peer.mebibytes("VmRSS"));
      }
      lines.forEach(line -> Loads.await(line.get(rig.small)));
      results.add(PEAK, peer.name(), peer.mebibytes("VmHWM"));
      lines.forEach(Caller.Line::close);
    }
  }
}
