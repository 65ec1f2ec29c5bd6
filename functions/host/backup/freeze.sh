# The `freeze` operation. Its job freezes the filesystems, waits for the request to thaw, and thaws them.
#
# R24: the job is the timer. Its countdown starts before the first fsfreeze, and if the job dies, systemd runs
# thaw_leftovers. We use no systemd timer, because `systemctl daemon-reload` restarts the countdown of one.
#
# The job waits on a pipe, $EVENTS, which it holds as descriptor 4. Each line there is `frozen PART`,
# `failed PART MESSAGE` or `thaw`.

# Sets NOW in hundredths of a second. Unlike the time of day, the uptime never jumps.
read_uptime() {
  read -r NOW _ </proc/uptime
  NOW=$((10#${NOW/./}))
}

# Sets EVENT, EVENT_PART and EVENT_MESSAGE. The event is `timeout` once the uptime has reached THAW_AT.
next_event() {
  local seconds
  read_uptime
  printf -v seconds %d.%02d $(((THAW_AT - NOW) / 100)) $(((THAW_AT - NOW) % 100))
  # R24: a freeze has a time limit. Mutation: first seconds=86400.
  ((NOW < THAW_AT)) && read -rt "$seconds" -u 4 EVENT EVENT_PART EVENT_MESSAGE || EVENT=timeout
}

# fsfreeze cannot be interrupted while it flushes, so it runs in the background. The file in $LIVE/frozen says that the
# part may be frozen, and is locked for as long as fsfreeze runs.
start_freezing() {
  local marker output
  exec {marker}>"$LIVE/frozen/$1"
  flock "$marker"
  if output=$(fsfreeze -f "/proc/self/fd/${DESCRIPTORS[$1]}" 2>&1); then
    echo "frozen $1" >&4
  else
    # If another program has frozen the filesystem, that freeze is not ours to end.
    rm "$LIVE/frozen/$1"
    echo "failed $1 ${output##*: }" >&4
  fi &
  exec {marker}>&-
}

# Returns once every filesystem is frozen. Otherwise it thaws and ends the job.
freeze_all() {
  local part
  for part in "${!PATHS[@]}"; do start_freezing "$part"; done
  while ((${#WRITTEN[@]} < ${#PATHS[@]})); do
    next_event
    [[ $EVENT == frozen ]] || thaw_all
    case $EVENT in
      frozen) sectors_written "$EVENT_PART" && WRITTEN["$EVENT_PART"]=$SECTORS ;;
      failed) fail "${PATHS[$EVENT_PART]} did not freeze: $EVENT_MESSAGE." ;;
      timeout) fail "The filesystems did not freeze within ${REQUEST[timeoutSeconds]} seconds. Raise freezeTimeout." ;;
      *) fail 'The request to thaw arrived before the filesystems were frozen.' ;;
    esac
  done
}

freeze_job() {
  local part
  # For each part that is frozen: the number of sectors that had been written to it when it froze.
  declare -gA WRITTEN=()
  mkdir "$LIVE/frozen"
  mkfifo "$EVENTS"
  exec 4<>"$EVENTS"
  claim_volumes
  [[ -z ${REQUEST[after]} ]] || save "$RECORD/after" "$(service_name "${REQUEST[after]}")"
  [[ -z ${REQUEST[before]} ]] || run_unit "$(service_name "${REQUEST[before]}")" "$HOOK_SECONDS"
  # Writers wait while fsfreeze flushes. So we flush most of the cache first, while they can still write.
  for part in "${!PATHS[@]}"; do sync -f "/proc/self/fd/${DESCRIPTORS[$part]}" || true; done
  [[ ! -e $RECORD/thaw-requested ]] || fail 'The request to thaw arrived before the filesystems were frozen.'

  read_uptime
  THAW_AT=$((NOW + REQUEST[timeoutSeconds] * 100))
  freeze_all
  # A write to the root disk can block, and nothing may hold up the countdown.
  : >"$RECORD/frozen" &
  next_event
  thaw_all
  record_proof
}

op_freeze() {
  local hook units=()
  need_fields volumes timeoutSeconds
  need flock fsfreeze systemctl systemd-run
  for hook in before after; do
    [[ -z ${REQUEST[$hook]} ]] || units+=("$(service_name "${REQUEST[$hook]}")")
  done
  lock_records
  [[ ! -e $RECORD/thaw-requested ]] || fail 'The freeze of this backup has already ended.'
  begin_once freeze_job "${units[@]}"
  # A job that refuses has ended only when nothing is frozen, and the `after` hook has run.
  await_job "$RECORD/frozen"
  repeat_report refusal
  [[ -e $RECORD/frozen ]] || fail_as_interrupted freeze
  # If we repeated a success after the thaw, the caller would take snapshots of filesystems that are in use again.
  [[ -d $LIVE && ! -e $LIVE/thawing ]] || fail 'The freeze of this backup has already ended.'
  answer '"ok":true'
}
