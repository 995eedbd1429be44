package dev.postern.signed;

import com.nimbusds.jose.jwk.JWK;
import dev.postern.core.identity.ClientEntry;
import dev.postern.core.identity.TokenRule;
import dev.postern.core.refusal.Refused;
import java.util.List;

/** Gives the fuzz target the checks of a token, in the order of {@link SignedTokens}. */
public final class TokenReader {
  private TokenReader() {}

  /** Whether it has expired is not asked. */
  public static String subjectOf(String text, TokenRule rule, List<JWK> keys) throws Refused {
    SignedToken token = SignedToken.parse(text);
    if (!token.isFrom(rule)) {
      throw SignedToken.refusal("is from another issuer");
    }
    token.requireSignature(keys);
    return token.identify(new ClientEntry("a", "a", null, null, null, rule, false), rule).subject();
  }
}
