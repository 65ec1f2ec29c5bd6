# The `thaw` operation, and the two ways in which a job thaws.

# Thaws the parts that the job has seen freeze. Sets BROKEN to the path of a filesystem that did not stay frozen.
thaw_all() {
  local part
  local -A pids=()
  BROKEN=
  : >"$LIVE/thawing"
  for part in "${!WRITTEN[@]}"; do
    # If someone thawed the filesystem and froze it again, only the writes in between can tell us.
    sectors_written "$part" && [[ $SECTORS == "${WRITTEN[$part]}" ]] || BROKEN=${PATHS[$part]}
    { fsfreeze -u "/proc/self/fd/${DESCRIPTORS[$part]}" && rm "$LIVE/frozen/$part"; } &
    pids[$part]=$!
  done
  # fsfreeze fails with EINVAL if the filesystem is not frozen.
  for part in "${!pids[@]}"; do wait "${pids[$part]}" || BROKEN=${PATHS[$part]}; done
}

record_proof() {
  exec 3>>"$RECORD/spoiled"
  # R24: a freeze that timed out proves nothing. Mutation: drop.
  [[ $EVENT == thaw ]] || fail "The host thawed by itself after ${REQUEST[timeoutSeconds]} seconds, before our request to thaw arrived."
  # R24: a freeze that someone else ended proves nothing. Mutation: drop.
  [[ -z $BROKEN ]] || fail "Something else thawed $BROKEN or wrote to its device during the freeze."
  save "$RECORD/proven" yes
}

# Thaws what the job left frozen, because the job was killed or because an fsfreeze outlasted it. A filesystem cannot
# thaw until its fsfreeze has returned, so each one waits for that separately.
thaw_leftovers() {
  local marker
  : >"$LIVE/thawing"
  for marker in "$LIVE"/frozen/*; do
    { flock 6 && [[ -e $marker ]] && open_filesystem "${marker##*/}" && fsfreeze -u "/proc/self/fd/$OPENED"; } 6<"$marker" &
  done
  wait
}

# We open the pipe for reading too, because opening it only for writing would block if the job has died.
signal_thaw() {
  [[ ! -p $EVENTS ]] || echo thaw 1<>"$EVENTS" || true
}

op_thaw() {
  # The filesystems are frozen until this line, so it comes before anything that could be slow.
  signal_thaw
  lock_records
  # This file stops a freeze that has yet to arrive, or whose job has only just started.
  save "$RECORD/thaw-requested" yes || true
  signal_thaw
  # A reboot ends a job before its `after` hook. An empty job then runs the hook as it finishes.
  [[ ! -s $RECORD/after || -d $LIVE ]] || start_job true "$(<"$RECORD/after")"
  exec 5>&-
  await_job

  [[ -e $RECORD/begun ]] || fail 'The host has not frozen anything for this backup.'
  repeat_report refusal
  repeat_report spoiled
  [[ -e $RECORD/proven ]] || fail_as_interrupted freeze
  repeat_report after-failure
  [[ ! -e $RECORD/after && ! -e $RECORD/after-started ]] || fail_as_interrupted 'hook after the freeze'
  answer '"ok":true'
}
