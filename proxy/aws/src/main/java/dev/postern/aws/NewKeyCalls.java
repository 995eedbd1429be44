package dev.postern.aws;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.regex.Pattern.CASE_INSENSITIVE;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import com.google.common.collect.Iterables;
import com.google.common.io.Files;
import dev.postern.core.net.QueryString;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.RequestHead;
import io.netty.buffer.ByteBuf;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.QueryStringDecoder;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Refuses the calls whose answer is a credential, which the agent could use without Postern. */
final class NewKeyCalls {
  /** By name alone: a server that only imitates AWS may not check the signature's service. */
  private static final Pattern OPERATIONS =
      Pattern.compile(
          "AssumeRo\\w*|Get(?:Session|Federation|WebIdentity|DelegatedAccess|Authorization)Token"
              + "|Create(?:Bucket)?AccessKey|GetBucketAccessKeys|(?:Create|Update)LoginProfile|ChangePassword"
              + "|(?:Create|Reset)ServiceSpecificCredential|Upload(?:SigningCertificate|SSHPublicKey)"
              + "|GetCredentials(?:ForIdentity)?|GetOpenIdToken\\w*|GetClusterCredentials\\w*"
              + "|GetTemporary\\w*Credentials|GetInstanceAccessDetails|CreateKeyPair"
              + "|DownloadDefaultKeyPair|GetAccessToken|Get(?:ThirdParty)?JobDetails|PollForJobs"
              + "|CreateBuild|GetComputeAccess|GetInstanceAccess|RequestUploadCredentials",
          CASE_INSENSITIVE);

  /** All else that STS offers, now or later, is taken to hand out a key. */
  private static final Set<String> HARMLESS_STS =
      Set.of("GetCallerIdentity", "GetAccessKeyInfo", "DecodeAuthorizationMessage");

  /** Services that hand out keys, and whose operation may stand in the body. */
  private static final Set<String> NAMED_IN_BODY = Set.of("sts", "iam", "redshift", "ec2");

  private static final int MAX_FORM_BYTES = 2 << 20;
  private static final int MAX_FORM_FIELDS = 20_000;
  private static final Splitter FIELDS = Splitter.on(CharMatcher.anyOf("&;")).omitEmptyStrings();
  private static final Pattern NAMING_FIELD = Pattern.compile("(?i)Action|Operation");
  private static final CharMatcher FORM_TEXT =
      CharMatcher.inRange(' ', '~').or(CharMatcher.anyOf("\r\n"));

  private static final Pattern OPERATION_IN_PATH =
      Pattern.compile("/service/[^/]+/operation/(\\w+)");

  /** An operation that is known by its path, in which a star between slashes is one segment. */
  private record Route(String operation, Pattern path) {
    Route(String operation, String path) {
      this(operation, Pattern.compile(path.replace("/*", "/[^/]++") + "/?", CASE_INSENSITIVE));
    }

    Route(String operation) {
      this(operation, "/" + operation);
    }
  }

  private static final List<Route> ROUTES =
      List.of(
          new Route("GetDataAccess", "/v20180820/accessgrantsinstance/dataaccess"),
          new Route("MinioAdmin", "/minio/admin/.*"));

  /** Under S3, these would be the names of ordinary objects. */
  private static final List<Route> ROUTES_OUTSIDE_S3 =
      List.of(
          new Route("GetAuthorizationToken", "/v1/authorization-token"),
          new Route("AssumeRoleForPodIdentity", "/clusters/*/assume-role-for-pod-identity"),
          new Route("GetTemporaryGlueTableCredentials"),
          new Route("GetTemporaryGluePartitionCredentials"),
          new Route("GetTemporaryDataLocationCredentials"),
          new Route("AssumeDecoratedRoleWithSAML"),
          new Route("CreateKeysAndCertificate", "/keys-and-certificate"),
          new Route("CreateProvisioningClaim", "/provisioning-templates/*/provisioning-claim"),
          new Route("GetConnection", "/v2/domains/*/connections/*"),
          new Route("GetEnvironmentCredentials", "/v2/domains/*/environments/*/credentials"),
          new Route("AssumeFleetRoleForRead", "/*/farms/*/fleets/*/read-roles"),
          new Route("AssumeFleetRoleForWorker", "/*/farms/*/fleets/*/workers/*/fleet-roles"),
          new Route("AssumeQueueRoleForWorker", "/*/farms/*/fleets/*/workers/*/queue-roles"),
          new Route("AssumeQueueRoleForRead", "/*/farms/*/queues/*/read-roles"),
          new Route("AssumeQueueRoleForUser", "/*/farms/*/queues/*/user-roles"),
          new Route("GetProgrammaticAccessCredentials", "/credentials/programmatic"),
          new Route(
              "GetExternalDataViewAccessDetails",
              "/datasets/*/dataviewsv2/*/external-access-details"));

  private final Scope scope;
  private final List<String> allowed;
  private final boolean mayBeForm;
  private boolean named;

  /** Checks all that the head says. */
  NewKeyCalls(RequestHead head, Scope scope, List<String> allowed) throws Refused {
    this.scope = scope;
    this.allowed = allowed;
    String path = plainPath(head.target());
    String type = String.join(",", head.headers().getAll(HttpHeaderNames.CONTENT_TYPE));
    // Servers that imitate S3 have their STS at its root.
    mayBeForm =
        !head.bodyless()
            && (NAMED_IN_BODY.contains(scope.service())
                || (scope.isS3()
                    && head.method().equals("POST")
                    && path.equals("/")
                    && type.toLowerCase(Locale.ROOT).contains("urlencoded")));
    if (mayBeForm && head.headers().contains(HttpHeaderNames.CONTENT_ENCODING)) {
      throw unreadable();
    }
    checkActionsIn(head.target());
    for (String target : head.headers().getAll("X-Amz-Target")) {
      for (String one : target.split(",", -1)) {
        check(one.substring(one.lastIndexOf('.') + 1).strip());
      }
    }
    Matcher inPath = OPERATION_IN_PATH.matcher(path);
    if (inPath.find()) {
      check(inPath.group(1));
    }
    for (Route route : scope.isS3() ? ROUTES : Iterables.concat(ROUTES, ROUTES_OUTSIDE_S3)) {
      if (route.path().matcher(path).matches()) {
        requireAllowed(route.operation());
      }
    }
    if (scope.isS3() && !QueryString.values(head.target(), "session"::equals).isEmpty()) {
      requireAllowed("CreateSession");
    }
    if (!mayBeForm) {
      requireName();
    }
  }

  boolean needsBody() {
    return mayBeForm;
  }

  /** A form is ASCII. One that is not may be read by the server in a way that is not seen here. */
  void checkBody(ByteBuf body) throws Refused {
    if (!mayBeForm) {
      return;
    }
    String form = body.readableBytes() > MAX_FORM_BYTES ? null : body.toString(ISO_8859_1);
    if (form == null || !FORM_TEXT.matchesAllOf(form)) {
      throw unreadable();
    }
    int fields = 0;
    for (String field : FIELDS.split(form)) {
      if (++fields > MAX_FORM_FIELDS) {
        throw unreadable();
      }
      checkActionsIn("?" + field);
    }
    requireName();
  }

  /** With no name that is read here, the server may have found one elsewhere. */
  private void requireName() throws Refused {
    if (!named && NAMED_IN_BODY.contains(scope.service())) {
      throw unreadable();
    }
  }

  private void checkActionsIn(String target) throws Refused {
    for (String action : QueryString.values(target, NAMING_FIELD.asMatchPredicate())) {
      named = true;
      check(action);
    }
  }

  private void check(String operation) throws Refused {
    if (OPERATIONS.matcher(operation).matches()
        || (scope.service().equals("sts") && !HARMLESS_STS.contains(operation))) {
      requireAllowed(operation);
    }
  }

  private void requireAllowed(String operation) throws Refused {
    if (!allowed.contains(operation)) {
      String name = operation.matches("\\w{1,64}") ? operation : "OPERATION";
      throw new Refused(
          Reason.OPERATION_NOT_ALLOWED,
          "This call could hand the sandbox a key of its own. It needs \"allowNewKeys: [%s]\" in the credential."
              .formatted(name));
    }
  }

  /** Decoded, with no empty or dot segment, as a lenient server routes it. */
  private static String plainPath(String target) {
    return Files.simplifyPath(QueryStringDecoder.decodeComponent(target.split("\\?", 2)[0]));
  }

  private static Refused unreadable() {
    return new Refused(
        Reason.OPERATION_NOT_ALLOWED,
        "The proxy cannot tell which operation this is. Send a plain form of at most 2 MiB and 20,000 fields, with Action in it.");
  }
}
