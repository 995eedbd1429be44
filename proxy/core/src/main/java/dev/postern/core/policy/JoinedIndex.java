package dev.postern.core.policy;

import dev.postern.core.net.Host;
import dev.postern.core.net.RequestPath;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** The {@link HostIndex} of each part of a policy, which answer in order. */
record JoinedIndex<R>(List<HostIndex<R>> parts) {
  static <R> JoinedIndex<R> of(List<JoinedIndex<R>> all) {
    return new JoinedIndex<>(all.stream().flatMap(one -> one.parts.stream()).toList());
  }

  List<R> rules() {
    return inOrder(HostIndex::rules);
  }

  List<R> find(Host host) {
    return inOrder(part -> part.find(host));
  }

  List<R> representatives(Host host) {
    return inOrder(part -> part.representatives(host));
  }

  List<R> candidates(Host host, RequestPath path) {
    return inOrder(part -> part.candidates(host, path));
  }

  private List<R> inOrder(Function<HostIndex<R>, List<R>> question) {
    if (parts.size() == 1) {
      return question.apply(parts.get(0));
    }
    List<R> all = new ArrayList<>();
    parts.forEach(part -> all.addAll(question.apply(part)));
    return all;
  }
}
