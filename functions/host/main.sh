# This folder holds the Bash scripts that run on hosts through SSM. infra/host-document.ts joins all but sample.sh into
# one program, which mounts, unmounts, grows and copies volumes. This file is the entry point. It comes last in the
# program, because the other files only define functions. The folder backup/ holds the scripts of another document.
#
# Each command runs one function, op_OPERATION, and prints a line of JSON as its report. REQUEST holds the command's
# parameters, and SETUP holds the settings of a mount, which we save on the host (state.sh). The build strips every line
# that starts with a hash sign, even inside a string.

prepare() {
  set -euo pipefail
  shopt -s nullglob
  umask 022
  export LC_ALL=C PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
  STATE=/var/lib/ebs-reconciler RUN=/run/ebs-reconciler UNITS=/etc/systemd/system ORDINALS=/etc/ebs-reconciler/ordinal
  MIB=$((1 << 20)) GIB=$((1 << 30)) ANSWERED='' NOTES='' POSTSCRIPT='' BEFORE_REFUSAL=''
  # UNFINISHED is a filesystem label, and XFS limits a label to 12 characters.
  UNFINISHED=ebs-unready COPYING=.ebs-reconciler-copying VERIFIED=.ebs-reconciler-verified
  cd /
}

locate() {
  MIGRATION=$STATE/$VOLUME/migration PRIVATE=$RUN/$VOLUME/private TARGET=$RUN/$VOLUME/successor
}

main() {
  local surprise=MountFailed
  prepare
  exec 3>&1 1>&2 </dev/null
  [[ ! ${SSM_volumeId:-} =~ ${PATTERNS[volumeId]} ]] || VOLUME=$SSM_volumeId
  read_request
  need_fields operation sequence deadline
  case ${REQUEST[operation]} in

    unmount) surprise=MountBusy ;;
    grow) surprise=GrowFailed ;;
    copy | cutover | abort)
      need_fields successorId successorDevice
      surprise=CopyFailed SUCCESSOR=${REQUEST[successorId]}
      ;;
  esac
  need_fields volumeId device
  refuse_surprises_as "$surprise"
  need flock blkid findmnt systemctl udevadm
  locate
  [[ -d $RUN ]] || mkdir -m 700 "$RUN" || [[ -d $RUN ]]
  export TMPDIR=$RUN
  pass_fence
  "op_${REQUEST[operation]}"
}

declare -A REQUEST=() SETUP=()
VOLUME=
main
