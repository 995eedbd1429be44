package dev.postern.kubernetes.binding;

/** Where a sandbox's proxy runs. */
public enum Topology {
  NODE,
  SIDECAR
}
