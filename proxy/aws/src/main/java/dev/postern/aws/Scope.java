package dev.postern.aws;

import dev.postern.core.policy.Credential;
import dev.postern.core.policy.Injection;
import dev.postern.core.refusal.Reason;
import dev.postern.core.refusal.Refused;
import dev.postern.engine.http.RequestHead;
import io.netty.handler.codec.http.HttpHeaderNames;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The service and the region that a signature is good for. AWS refuses it anywhere else. */
record Scope(String service, String region) {
  private static final Set<String> S3 =
      Set.of("s3", "s3express", "s3-outposts", "s3-object-lambda");
  private static final Pattern CREDENTIAL = Pattern.compile("Credential=([^\\s,]*+)");
  private static final Pattern SCOPE =
      Pattern.compile("[^/]*+/\\d{8}/([a-z0-9-]{1,64})/([\\w.-]{1,64})/aws4_request");

  /** The scope that the client signed for, if the policy lists it. */
  static Scope of(RequestHead head, Injection.SigV4 allowed) throws Refused {
    List<String> claims = new ArrayList<>(Presigned.credentials(head.target()));
    // A URL that is presigned with version 2 names no scope, and only S3 takes one.
    boolean version2 = claims.removeIf(claim -> !claim.contains("/"));
    for (String authorization : head.headers().getAll(HttpHeaderNames.AUTHORIZATION)) {
      Matcher found = CREDENTIAL.matcher(authorization);
      if (found.find()) {
        claims.add(found.group(1));
      }
    }
    Scope scope =
        claims.isEmpty()
            ? onlyOne(version2 ? List.of("s3") : allowed.services(), allowed.regions())
            : claimed(claims);
    if (!allowed.services().contains(scope.service) || !allowed.allowsRegion(scope.region)) {
      throw new Refused(
          Reason.OPERATION_NOT_ALLOWED,
          "The request is for %s in %s, and the policy gives only %s."
              .formatted(scope.service, scope.region, allowed.describe()));
    }
    return scope;
  }

  /** S3 takes a path as it is sent, and need not have the hash of a body. */
  boolean isS3() {
    return S3.contains(service);
  }

  private static Scope claimed(List<String> claims) throws Refused {
    Matcher parts = SCOPE.matcher(claims.get(0));
    if (claims.size() > 1 || !parts.matches()) {
      throw Refused.badRequest(
          "Sign the request once, with SigV4 for one region. SigV4a cannot be signed again.");
    }
    return new Scope(parts.group(2), parts.group(1));
  }

  /** A client such as curl signs nothing, and needs no key if the policy leaves no choice. */
  private static Scope onlyOne(List<String> services, List<String> regions) throws Refused {
    if (services.size() > 1 || regions.size() > 1 || regions.contains("*")) {
      throw Refused.badRequest(
          "The request does not say which AWS service and region it is for. Sign it with SigV4, and"
              + " with "
              + Credential.PLACEHOLDER
              + " as both keys.");
    }
    return new Scope(services.get(0), regions.get(0));
  }
}
