# The `check` operation, which runs the user's test of a restored backup.

check_job() {
  run_unit "$(service_name "${REQUEST[unit]}")" "$CHECK_SECONDS"
  save "$RECORD/passed" yes
}

op_check() {
  need_fields unit
  need flock systemctl systemd-run
  lock_records
  begin_once check_job "$(service_name "${REQUEST[unit]}")"
  await_job
  repeat_report refusal
  [[ -e $RECORD/passed ]] || fail_as_interrupted check
  answer '"ok":true'
}
