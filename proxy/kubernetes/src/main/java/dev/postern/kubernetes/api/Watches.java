package dev.postern.kubernetes.api;

/** Follows queries for as long as the program runs. All listeners are called on one thread. */
public interface Watches {
  void follow(ResourceQuery query, ResourceWatcher.Listener listener);
}
