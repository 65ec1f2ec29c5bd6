# This folder holds the scripts of the backup document, which freezes and thaws filesystems and runs the check of a
# drill. infra/backup-document.ts joins them into one program, with a few functions from the folder above. This file is
# the entry point, and comes last.
#
# A run is one freeze or one check. The SSM agent can kill a command at any moment, so a command does none of a run's
# work itself. It starts a job in a transient systemd unit (job.sh), and reports what the job has recorded. A command
# that SSM delivers again finds the same record, and so gives the same answer.

prepare() {
  set -euo pipefail
  shopt -s nullglob
  umask 022
  export LC_ALL=C PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
  STATE=/var/lib/ebs-reconciler RUN=/run/ebs-reconciler ANSWERED='' BEFORE_REFUSAL=''
  cd /
}

# RECORD is the run's folder on the root disk. LIVE is in memory, and exists for exactly as long as the job's unit does.
locate() {
  RECORD=$STATE/backups/$JOB LIVE=$RUN/backups/$JOB EVENTS=$RUN/$JOB.events
}

answer() {
  echo "{$1}" >&3
  ANSWERED=yes
}

# The functions that we share with the host document pass a reason first. A backup's report has only the message.
answer_refusal() {
  answer "\"ok\":false,\"message\":$(json_string "${2:0:500}")"
}

fail() {
  refuse '' "$1"
}

# Ends the script with the report that the job left in this file of RECORD, if there is one.
repeat_report() {
  [[ -s $RECORD/$1 ]] || return 0
  head -n 1 "$RECORD/$1" >&3
  ANSWERED=yes
  exit 0
}

main() {
  prepare
  exec 3>&1 1>&2 </dev/null
  read_request
  need_fields operation runId deadline
  refuse_surprises_as ''
  JOB=${REQUEST[operation]/thaw/freeze}-${REQUEST[runId]}
  locate
  [[ -d $RUN ]] || mkdir -m 700 "$RUN" 2>/dev/null || [[ -d $RUN ]]
  export TMPDIR=$RUN
  "op_${REQUEST[operation]}"
}

declare -A REQUEST=()
main
