# Writes the command's answer. Answers go to file descriptor 3, so that no tool's output can be mistaken for an answer.

answer() {
  printf '{"volumeId":"%s",%s%s}\n' "$VOLUME" "$1" "${NOTES:+,\"notes\":[$NOTES]}" >&3
  ANSWERED=yes
}

json_string() {
  local text=${1//$'\n'/ }
  text=${text//[^[:print:]]/?}
  text=${text//\\/\\\\}
  echo "\"${text//\"/\\\"}\""
}

# note REASON MESSAGE: adds an entry for the volume's history to the answer.
note() {
  NOTES+="${NOTES:+,}{\"reason\":\"$1\",\"message\":$(json_string "${2:0:600}")}"
}

answer_refusal() {
  answer "\"ok\":false,\"reason\":\"$1\",\"message\":$(json_string "${2:0:1200}${POSTSCRIPT:0:800}")"
}

# refuse REASON MESSAGE: ends the script.
refuse() {
  local hook=$BEFORE_REFUSAL
  BEFORE_REFUSAL=
  [[ -z $hook ]] || "$hook" || true
  answer_refusal "$1" "$2"
  exit 0
}

# must REASON MESSAGE COMMAND...: leaves what the command printed in OUTPUT, or refuses with it.
must() {
  OUTPUT=$("${@:3}" 2>&1) || refuse "$1" "$2: $OUTPUT"
}

need() {
  local tool
  for tool; do
    command -v "$tool" >/dev/null || refuse ToolMissing "$tool is not installed on the host. Install it there."
  done
}

# Reports an unexpected failure as a refusal with the given reason. If the script is killed, we report nothing, because
# the next command resumes the work.
refuse_surprises_as() {
  SURPRISE=$1
  trap '[[ $ANSWERED ]] || refuse "$SURPRISE" "The host script failed at: $BASH_COMMAND"' EXIT
  trap 'trap - EXIT; exit 143' TERM INT HUP
}

measure() {
  local figures block blocks free available inodes free_inodes
  figures=$(stat -f -c '%S %b %f %a %c %d' -- "$1") || return
  read -r block blocks free available inodes free_inodes <<<"$figures"
  SIZE_BYTES=$((blocks * block)) USED_BYTES=$(((blocks - free) * block)) AVAILABLE_BYTES=$((available * block))
  INODES=$inodes USED_INODES=$((inodes - free_inodes))
}

# answer_filesystem PATH TYPE
answer_filesystem() {
  local bytes
  measure "$1" || return
  bytes="\"sizeBytes\":$SIZE_BYTES,\"usedBytes\":$USED_BYTES,\"availableBytes\":$AVAILABLE_BYTES"
  answer "\"ok\":true,\"filesystem\":{\"fsType\":\"$2\",$bytes,\"inodes\":$INODES,\"usedInodes\":$USED_INODES}"
}
