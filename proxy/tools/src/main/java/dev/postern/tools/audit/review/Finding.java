package dev.postern.tools.audit.review;

import com.fasterxml.jackson.databind.node.ArrayNode;

/** Something to say about one line. A {@code seq} of 0, or an empty chain, is not known. */
record Finding(String kind, Source source, long line, String chain, long seq, String message) {
  String text() {
    String place = source.name() + ":" + line + (seq == 0 ? "" : ": seq " + seq);
    return Printable.of(place + ": " + kind.replace('_', ' ') + ": " + message);
  }

  void addTo(ArrayNode list) {
    list.addObject()
        .put("kind", kind)
        .put("file", source.isStdin() ? "-" : source.path().toString())
        .put("line", line)
        .put("chain", chain.isEmpty() ? null : chain)
        .put("seq", seq == 0 ? null : Long.valueOf(seq))
        .put("message", message);
  }
}
