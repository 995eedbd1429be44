#!/usr/bin/env bash
# Returns once the proxy at ADDRESS and PORT has a policy for this Pod, and until then says why not.
#   postern-wait ADDRESS PORT
set -uo pipefail
trap 'exit 1' TERM
address=${1:?usage: postern-wait ADDRESS PORT} port=${2:?usage: postern-wait ADDRESS PORT}

# shellcheck disable=SC2016 # The inner shell expands these.
ask='exec 3<>"/dev/tcp/$1/$2" &&
  printf "GET /postern/ready HTTP/1.1\r\nHost: postern\r\nConnection: close\r\n\r\n" >&3 && cat <&3'

told=
while :; do
  # While a node has no ready proxy, packets to the Service are dropped.
  answer=$(timeout 8 bash -c "$ask" ask "$address" "$port" 2>/dev/null)
  [[ $answer != 'HTTP/1.1 200 '* ]] || exit 0
  why=${answer##*$'\r\n\r\n'}
  why=${why:-No proxy of this node answers at $address:$port.}
  [[ $why == "$told" ]] || echo "Waiting for Postern. $why"
  told=$why
  sleep 0.5
done
