package dev.postern.engine.exchange;

/** The whole way of a request and of a tunnel, on one event loop. Any stage may refuse. */
public final class Pipelines {
  final Admission admission;
  final Pipeline<Exchange, ConnectionInfo, Void> request;
  final Pipeline<Exchange, OutgoingRequest, Void> retry;
  final Pipeline<Connect, ConnectionInfo, Void> connect;
  final Pipeline<Connect, Authorized, Void> tunnel;
  final Pipeline<RequestScope, ConnectionInfo, Void> reload;

  public Pipelines(
      Admission admission,
      RequestParser parser,
      Authorization authorization,
      Inspectors inspectors,
      Approvals approvals,
      Destinations destinations,
      Credentials credentials,
      Connector connector) {
    this.admission = admission;
    request =
        Pipeline.of(Exchange::admit)
            .then(admission::waitForAuditLog)
            .then(admission::authenticate)
            .then(parser::parseTarget)
            .then(authorization::authorizeRequest)
            .then(authorization::limitRate)
            .then(inspectors::inspectBody)
            .then(approvals::awaitApproval)
            .then(credentials::prepare)
            .then(destinations::resolve)
            .then(destinations::vetAddresses)
            .then(credentials::apply)
            .then(connector::connect)
            .finish(Exchange::relay);

    retry = Pipeline.of(connector::connectAgain).finish(Exchange::relay);

    // A CONNECT, a SOCKS request or an SNI. It goes on as a tunnel, or as the requests inside.
    connect =
        Pipeline.<Connect, ConnectionInfo, ConnectionInfo>of(admission::waitForAuditLog)
            .then(admission::authenticate)
            .then(Connect::learnName)
            .then(admission::authenticate) // The client may have been revoked during that wait.
            .then(authorization::authorizeConnection)
            .finish(Connect::open);

    tunnel =
        Pipeline.<Connect, Authorized, Authorized>of(authorization::limitRate)
            .then(Connect::admit)
            .then(destinations::resolve)
            .then(destinations::vetAddresses)
            .then(connector::connectTunnel)
            .finish(Connect::splice);

    // Each open request and tunnel takes this way again when a policy or an identity changes.
    reload =
        Pipeline.of(RequestScope::checkMasking)
            .then(admission::authenticate)
            .then(authorization::reauthorize)
            .finish(destinations::vetAgain);
  }
}
