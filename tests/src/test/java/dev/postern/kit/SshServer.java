package dev.postern.kit;

import java.nio.file.Path;

/** A real sshd on loopback, which admits the made-up user {@code git} with one key. */
public record SshServer(Site site, Path key) {
  public static SshServer start(Lab lab, String host) {
    Path home = lab.folder();
    String script =
        """
        ssh-keygen -q -t ed25519 -N '' -f host; ssh-keygen -q -t ed25519 -N '' -f key
        echo "git:*:1000:1000::$PWD:/bin/sh" >passwd
        printf '%s\\n' "HostKey $PWD/host" "AuthorizedKeysFile $PWD/key.pub" 'StrictModes no' >config
        # As an ordinary user, sshd needs no account or folder of its own on the machine.
        echo "exec bwrap --dev-bind / / --unshare-user --uid 1000 --gid 1000" \\
          "--ro-bind passwd /etc/passwd '$0' -i -e -f '$PWD/config'" >serve
        exec socat -d -d TCP4-LISTEN:0,bind=127.0.0.1,fork 'EXEC:sh serve'
        """;
    Running socat = lab.command("sh", "-ec", script, Tools.require("sshd")).in(home).start();
    int port = Integer.parseInt(socat.awaitOutput("listening on .*:(\\d+)\\n").group(1));
    return new SshServer(lab.site(host, port), home.resolve("key"));
  }

  /** The options that ssh needs to log in, with none of the machine's settings. */
  public String options() {
    return "-F /dev/null -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -i " + key;
  }
}
