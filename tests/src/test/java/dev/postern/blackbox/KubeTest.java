package dev.postern.blackbox;

import dev.postern.kit.Installation;
import org.junit.jupiter.api.ClassOrderer;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.TestClassOrder;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Every test that needs the cluster. As one class they go to one JVM, so the cluster starts once
 * and stops when they are over. For one part: {@code tests/run 'KubeTest$Node'}.
 */
@ExtendWith(Installation.Shared.class)
@TestClassOrder(ClassOrderer.OrderAnnotation.class)
class KubeTest {
  @Nested
  class Admission extends KubeAdmissionTest {}

  @Nested
  class Chart extends KubeChartTest {}

  @Nested
  class Node extends KubeNodeTest {}

  @Nested
  class Consent extends KubeConsentTest {}

  @Nested
  class Policies extends KubePolicyTest {}

  @Nested
  class Start extends KubeStartTest {}

  @Nested
  class Scale extends KubeScaleTest {}

  @Nested
  class Sidecar extends KubeSidecarTest {}

  /** Last, since it changes the release. */
  @Nested
  @Order(Integer.MAX_VALUE)
  class Transparent extends KubeTransparentTest {}
}
