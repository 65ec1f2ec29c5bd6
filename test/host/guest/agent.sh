#!/bin/bash
# Stands in for the SSM agent: runs each script that arrives on a virtual serial port, with sh, as root.
port=/dev/virtio-ports/agent
until [[ -e $port ]]; do sleep 0.2; done
exec 3<>"$port"
echo ready >&3
while read -r bytes <&3; do
  head -c "$bytes" <&3 >/run/agent.sh
  sh /run/agent.sh >/run/agent.out 2>/run/agent.err </dev/null 3>&-
  echo "$? $(base64 -w0 /run/agent.out) $(base64 -w0 /run/agent.err)" >&3
done
