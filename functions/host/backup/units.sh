# Runs the user's own systemd units: the hooks of a freeze, and the check of a drill.

service_name() {
  echo "${1%.service}.service"
}

# Loads the properties of a unit into SHOWN.
show_unit() {
  local key value
  must '' "systemd cannot show $1" systemctl show "$1" \
    -p LoadState,ActiveState,RemainAfterExit,Result,ExecMainStartTimestampMonotonic,ExecMainCode,ExecMainStatus
  declare -gA SHOWN=()
  while IFS='=' read -r key value; do SHOWN["$key"]=$value; done <<<"$OUTPUT"
}

has_ended() {
  [[ ${SHOWN[ActiveState]} == @(inactive|failed) ]]
}

# last_lines UNIT SINCE: quotes what the unit has logged since that time.
last_lines() {
  local lines
  timeout 10 journalctl --sync &>/dev/null || true
  lines=$(journalctl -q -b -o cat --since "@$2" "_SYSTEMD_UNIT=$1" 2>/dev/null | tr '\t' ' ' | grep '[^ ]' | tail -n 5) || true
  lines=${lines//$'\n'/ | }
  ((${#lines} <= 300)) || lines=...${lines: -300}
  echo "${lines:+ Its journal ends: $lines}"
}

# Stops the unit that run_unit started and did not see to its end.
stop_started_unit() {
  [[ -s $LIVE/unit ]] || return 0
  systemctl stop "$(<"$LIVE/unit")" || true
  rm "$LIVE/unit"
}

refuse_unless_startable() {
  [[ ${SHOWN[LoadState]} != not-found ]] || fail "The host has no unit $1."
  [[ ${SHOWN[LoadState]} == loaded ]] || fail "$1 cannot start, because systemd shows it as ${SHOWN[LoadState]}."
  # `systemctl start` succeeds on an active unit without running it.
  has_ended || fail "$1 is still active from an earlier start, so we cannot run it. Name a unit that runs to an end."
  [[ ${SHOWN[RemainAfterExit]} != yes ]] || fail "$1 has RemainAfterExit=yes, so it would run only once. Remove that line."
}

# run_unit UNIT SECONDS: starts the unit and waits for its end. Ends the script unless the unit ran and succeeded.
run_unit() {
  local unit=$1 since=$EPOCHREALTIME turn earlier complaint status=0 left=$2 started
  # Two policies may name the same hook, and be due at the same time.
  exec {turn}>"$RUN/$unit.lock"
  flock -w "$HOOK_SECONDS" "$turn" || fail "$unit is still running for another backup."
  show_unit "$unit"
  refuse_unless_startable "$unit"
  # This also resets the unit's start limit.
  systemctl reset-failed "$unit" || true
  earlier=${SHOWN[ExecMainStartTimestampMonotonic]} started=$SECONDS

  echo "$unit" >"$LIVE/unit"
  complaint=$(timeout --foreground "$2" systemctl start "$unit" 2>&1) || status=$?
  # `systemctl start` waits for the end of a oneshot unit only.
  left=$((left - (SECONDS - started)))
  while show_unit "$unit" && ! has_ended && ((status == 0 && left-- > 0)); do sleep 1; done
  if ((status == 124)) || { ((status == 0)) && ! has_ended; }; then
    stop_started_unit
    fail "$unit did not end within $2 seconds, so we stopped it.$(last_lines "$unit" "$since")"
  fi
  has_ended || stop_started_unit
  rm -f "$LIVE/unit"
  exec {turn}>&-

  [[ ${SHOWN[Result]} == @(success|exec-condition) ]] ||
    fail "$unit failed (${SHOWN[Result]}, status ${SHOWN[ExecMainStatus]}).$(last_lines "$unit" "$since")"
  ((status == 0)) || fail "$unit did not run to its end: ${complaint%%$'\n'*}"
  [[ ${SHOWN[ExecMainStartTimestampMonotonic]} != @(0|"$earlier") ]] ||
    fail "systemd skipped $unit, because one of its conditions is not met."
  # systemd counts death by SIGTERM as a success. The code 1 means that the process exited by itself.
  [[ ${SHOWN[ExecMainCode]} == 1 ]] || fail "$unit was stopped before its end.$(last_lines "$unit" "$since")"
}

# The file `after` names a hook that the run still owes. We remove the file first, so that the hook never runs twice.
run_after_hook() {
  local unit
  [[ -s $RECORD/after ]] || return 0
  # systemd starts nothing during a shutdown. The request to thaw runs the hook once the host is back.
  [[ $(systemctl is-system-running) != stopping ]] || return 0
  unit=$(<"$RECORD/after")
  exec 3>>"$RECORD/after-failure"
  mv "$RECORD/after" "$RECORD/after-started"
  sync "$RECORD" || true
  run_unit "$unit" "$HOOK_SECONDS"
  mv "$RECORD/after-started" "$RECORD/after-succeeded"
}
