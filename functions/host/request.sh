# Reads the request from the variables that the SSM agent sets, and refuses a late or out-of-order command (R13).

read_request() {
  local name variable
  for name in "${!PATTERNS[@]}"; do
    variable=SSM_$name
    [[ ${!variable:-} == - || ${!variable:-} =~ ${PATTERNS[$name]} ]] ||
      refuse InvalidRequest "The parameter $name has a value that is not allowed."
    REQUEST["$name"]=${!variable#-}
  done
}

need_fields() {
  local name
  for name; do
    [[ ${REQUEST[$name]} ]] || refuse InvalidRequest "The parameter $name is missing."
  done
}

check_mount_path() {
  local system
  for system in "${SYSTEM_DIRECTORIES[@]}"; do
    [[ $1 != "$system" ]] || refuse InvalidRequest "$1 is a system directory."
  done
  for system in "${SYSTEM_TREES[@]}"; do
    [[ $1/ != "$system"/* ]] || refuse InvalidRequest "$1 is a system directory."
  done
}

is_late() {
  ((${EPOCHREALTIME/./} / 1000 > 10#${REQUEST[deadline]}))
}

# Child processes inherit the lock, so a mkfs that outlives a killed script still keeps the next script out.
lock() {
  local descriptor tries=15 claims
  exec {descriptor}>"$RUN/$1.lock"
  flock -w 15 "$descriptor" || refuse HostLocked "An earlier command for ${2:-$1} is still running on the host."
  # A backup claims a volume with this file until the volume has thawed. Unmounting a frozen filesystem would leave it
  # frozen, with no path to thaw it by.
  while claims=("$RUN"/backups/*/"$1") && ((${#claims[@]})); do
    ((tries--)) || refuse HostLocked "A backup of $1 is still running on the host."
    sleep 1
  done
}

# We lock the path too, because units are named after it, and a restore unmounts one volume from a path while it mounts
# another volume there.
lock_path() {
  lock "${1//\//+}" "$1"
}

pass_fence() {
  local file last sequence=$((10#${REQUEST[sequence]}))
  # R13: a script locks its volume. Mutation: drop.
  lock "$VOLUME"
  # R13: a script refuses a passed deadline. Mutation: drop.
  ! is_late || refuse StaleCommand "The command arrived after its deadline, by the host's clock."
  for file in "$RUN/$VOLUME/sequence" "$STATE/$VOLUME/sequence"; do
    last=$(recall "$file")
    # R13: a script refuses a lower sequence number. Mutation: drop.
    ((sequence >= ${last:-0})) || refuse StaleCommand "Command $sequence arrived after command $last."
  done
  mkdir -p "$RUN/$VOLUME"
  echo "$sequence" >"$RUN/$VOLUME/sequence"
  # A full root volume must still be able to grow. So if this write fails, `grow`, `unmount` and `abort` rely on the
  # copy in $RUN, which is in memory.
  save "$STATE/$VOLUME/sequence" "$sequence" || [[ ${REQUEST[operation]} == @(grow|unmount|abort) ]] ||
    refuse "$SURPRISE" "Cannot write to $STATE. Is the root volume full?"
}
