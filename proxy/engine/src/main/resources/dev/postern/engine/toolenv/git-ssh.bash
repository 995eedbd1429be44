#!/usr/bin/env bash
# Takes git's SSH through the proxy of HTTPS_PROXY. In bash, because few images have nc or socat.
#   git-ssh.bash ARGUMENT...           runs the ssh that git would run without GIT_SSH_COMMAND
#   git-ssh.bash --connect HOST PORT   is a ProxyCommand for ssh
if [[ $1 != --connect ]]; then
  ssh=$(git config core.sshCommand) || exec "${GIT_SSH:-ssh}" "$@"
  exec sh -c "$ssh"' "$@"' ssh "$@"
fi

host=$2 port=$3 hint=''
own_server='^((.+\.)?localhost|127(\.[0-9]+){3}|0\.0\.0\.0|::1?)$'
if [[ $host =~ $own_server ]]; then
  exec 3<>"/dev/tcp/$host/$port" || exit
else
  if [[ ${HTTPS_PROXY:-} != http://* ]]; then
    echo 'postern: git over SSH needs an http:// proxy in HTTPS_PROXY' >&2
    exit 1
  fi
  [[ $host != *:* ]] || host=[$host]
  request="CONNECT $host:$port HTTP/1.1"$'\r\n'"Host: $host:$port"$'\r\n'
  proxy=${HTTPS_PROXY#http://}
  proxy=${proxy%%/*}
  if [[ $proxy == *@* ]]; then
    login=${proxy%@*}
    request+="Proxy-Authorization: Basic $(printf %b "${login//%/\\x}" | base64 | tr -d '\n')"$'\r\n'
  fi
  proxy=${proxy##*@}
  address=${proxy%:*}
  exec 3<>"/dev/tcp/${address//[][]/}/${proxy##*:}" || exit
  printf '%s\r\n' "$request" >&3

  # bash reads a socket one byte at a time, so what follows the head stays unread.
  read -r status <&3
  length=0
  while read -r name value <&3 && [[ $name != $'\r' ]]; do
    [[ $name != [Cc]ontent-[Ll]ength: ]] || length=${value%$'\r'}
  done
  if [[ $status != 'HTTP/1.'?' 200'* ]]; then
    echo "postern: no tunnel to $host:$port: ${status:-the proxy closed the connection}" >&2
    [[ $length == 0 ]] || head -c "$length" <&3 >&2
    exit 1
  fi
  # Postern accepts a denied CONNECT so that it can explain itself in TLS, which ssh does not speak.
  hint="postern: $host:$port closed without a greeting. SSH needs a rule with tunnel: true for that host and port, and the audit log has the reason."
fi

{
  if IFS= read -r greeting; then
    printf '%s\n' "$greeting"
    exec cat
  fi
  [[ -z $hint ]] || echo "$hint" >&2
} <&3 &
# Only the reader may hold stdout, or ssh would not see the server close.
exec >&3
trap 'kill $! 2>/dev/null' EXIT
cat
