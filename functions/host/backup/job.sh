# Starts a run's job at most once, and cleans up after the job however it ends.

# Commands take turns to read and change the records. The lock is on descriptor 5, and is held only for a moment.
lock_records() {
  exec 5>"$RUN/backups.lock"
  flock -w 60 5 || fail 'Another backup command is stuck on the host.'
}

# start_job FUNCTION UNIT...: runs the function in a unit of its own. The job may run the given units.
start_job() {
  local unit properties=()
  {
    declare -f
    declare -p REQUEST JOB HOOK_SECONDS CHECK_SECONDS
    echo 'prepare; locate; "$@"'
  } >"$RECORD/job"
  # systemd forgets how a unit ended unless another unit refers to it. This dependency has no other effect.
  for unit in "${@:2}"; do properties+=(-p "PropagatesReloadTo=$unit"); done
  # R24: systemd thaws when the job dies. Mutation: drop.
  properties+=(-p "ExecStopPost=/usr/bin/env bash -O extglob $RECORD/job finish_job")
  # With the default KillMode, an fsfreeze that is stuck in the kernel would hold up ExecStopPost, and with it the thaw
  # of the other filesystems.
  must '' 'systemd did not start our job' systemd-run --quiet --collect --unit "ebs-reconciler-$JOB.service" \
    -p Type=exec -p KillMode=process -p TimeoutStopSec=infinity -p "RuntimeDirectory=${LIVE#/run/}" "${properties[@]}" \
    /usr/bin/env bash -O extglob "$RECORD/job" run_job "$1"
}

# Takes the arguments of start_job, and does nothing if the run has begun before, even before a reboot.
begin_once() {
  if [[ ! -e $RECORD/begun ]]; then
    ! is_late || fail "The command arrived after its deadline, by the host's clock."
    # We keep a record for a day, which is much longer than a command's deadline or a check.
    [[ ! -d ${RECORD%/*} ]] || find "${RECORD%/*}" -mindepth 1 -maxdepth 1 -mmin +1440 -exec rm -r -- {} +
    save "$RECORD/begun" "$(</proc/sys/kernel/random/boot_id)" || fail "Cannot write to $STATE. Is the root volume full?"
    start_job "$@"
  fi
  exec 5>&-
}

run_job() {
  exec 3>>"$RECORD/refusal"
  refuse_surprises_as ''
  "$1"
  ANSWERED=yes
}

# systemd runs this when the job has ended, even if the job was killed.
finish_job() {
  thaw_leftovers
  stop_started_unit
  rm -f "$RECORD/job" "$EVENTS"
  run_after_hook
}

# Waits until the job has ended, or has created the file that is given.
await_job() {
  local silent
  # A read that times out is a pause that starts no process.
  exec {silent}<> <(:)
  while [[ -d $LIVE && ! -e ${1:-} ]]; do read -rt 0.05 -u "$silent" || true; done
}

# For a job that has ended without recording a result. The argument names the job's work.
fail_as_interrupted() {
  [[ $(<"$RECORD/begun") == "$(</proc/sys/kernel/random/boot_id)" ]] || fail "The host restarted during the $1."
  fail "The $1 was interrupted on the host. See the journal of ebs-reconciler-$JOB.service there."
}
