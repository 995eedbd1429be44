package dev.postern.tools.policy.starter;

/** Why a registry is not known. It goes into the draft, so it never quotes a tool or a file. */
final class Unknown extends Exception {
  private static final long serialVersionUID = 1L;

  Unknown(String why) {
    super(why);
  }
}
