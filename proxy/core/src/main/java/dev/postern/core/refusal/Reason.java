package dev.postern.core.refusal;

import java.util.Locale;

/** The one table from a reason to its status, its RFC 9209 error type and its metric label. */
public enum Reason {
  BAD_REQUEST(400, "http_request_error", Fault.REQUEST),
  CA_NOT_TRUSTED(400, "tls_alert_received", Fault.REQUEST),
  HOST_NOT_ALLOWED(403, "http_request_denied", Fault.POLICY),
  METHOD_NOT_ALLOWED(403, "http_request_denied", Fault.POLICY),
  PATH_NOT_ALLOWED(403, "http_request_denied", Fault.POLICY),
  DENIED_BY_RULE(403, "http_request_denied", Fault.POLICY),
  RULE_EXPIRED(403, "http_request_denied", Fault.POLICY),
  PRIVATE_ADDRESS(403, "destination_ip_prohibited", Fault.POLICY),
  CLEARTEXT_CREDENTIAL(403, "http_request_denied", Fault.POLICY),
  FOREIGN_CREDENTIAL(403, "http_request_denied", Fault.POLICY),
  GIT_REF_NOT_ALLOWED(403, "http_request_denied", Fault.POLICY),
  OPERATION_NOT_ALLOWED(403, "http_request_denied", Fault.POLICY),
  BUDGET_EXHAUSTED(403, "http_request_denied", Fault.POLICY),
  APPROVAL_PENDING(403, "http_request_denied", Fault.APPROVAL),
  APPROVAL_REJECTED(403, "http_request_denied", Fault.POLICY),
  UNKNOWN_CLIENT(403, "http_request_denied", Fault.POLICY),
  UPLOAD_TOO_LARGE(413, "http_request_denied", Fault.POLICY),
  AUTHORITY_MISMATCH(421, "http_request_error", Fault.REQUEST),
  RATE_LIMITED(429, "http_request_denied", Fault.PACE),
  UPSTREAM_DNS(502, "dns_error", Fault.ORIGIN),
  UPSTREAM_CONNECT(502, "destination_unavailable", Fault.ORIGIN),
  UPSTREAM_TLS(502, "tls_certificate_error", Fault.ORIGIN),
  UPSTREAM_PROTOCOL(502, "http_protocol_error", Fault.ORIGIN),
  SECRET_IN_RESPONSE(502, "proxy_internal_response", Fault.ORIGIN),
  UPSTREAM_TIMEOUT(504, "http_response_timeout", Fault.ORIGIN),
  SECRET_UNAVAILABLE(503, "proxy_internal_error", Fault.PROXY),
  AUDIT_UNAVAILABLE(503, "proxy_internal_error", Fault.PROXY),
  CA_EXPIRED(503, "proxy_configuration_error", Fault.PROXY),
  OVERLOADED(503, "connection_limit_reached", Fault.PROXY),
  INTERNAL_ERROR(500, "proxy_internal_error", Fault.PROXY);

  /** Whose doing a refusal is, which decides what its reader is told about retrying. */
  public enum Fault {
    REQUEST,
    POLICY,
    APPROVAL,
    PACE,
    ORIGIN,
    PROXY
  }

  private final String code = name().toLowerCase(Locale.ROOT);
  private final int status;
  private final String proxyStatus;
  private final Fault fault;

  Reason(int status, String proxyStatus, Fault fault) {
    this.status = status;
    this.proxyStatus = proxyStatus;
    this.fault = fault;
  }

  /** The name in {@code Postern-Reason}, audit records and metric labels. */
  public String code() {
    return code;
  }

  public int status() {
    return status;
  }

  public String proxyStatus() {
    return proxyStatus;
  }

  public Fault fault() {
    return fault;
  }

  /** Whether a new allow rule, or a grant, could mend it. */
  public boolean isForWantOfARule() {
    return this == HOST_NOT_ALLOWED || this == METHOD_NOT_ALLOWED || this == PATH_NOT_ALLOWED;
  }

  /** Whether the audit decision is {@code error} rather than {@code deny}. */
  public boolean isError() {
    return fault == Fault.ORIGIN || fault == Fault.PROXY;
  }
}
