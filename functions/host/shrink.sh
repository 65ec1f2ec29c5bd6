# The background jobs of a shrink. They copy from the mount in SETUP to the replacement, which is mounted at $TARGET.

run_job() {
  umask 077
  exec 3>>"$MIGRATION/failure"
  refuse_surprises_as CopyFailed
  "$1"
  ANSWERED=yes
}

refuse_unless_successor_is_free() {
  local DISK=$SUCCESSOR_DISK PART=$SUCCESSOR_DISK PARTS SIGNATURE UUID LABEL
  probe "$PART"
  if [[ -e $STATE/$VOLUME/formatted-$SUCCESSOR ]]; then
    [[ -z $SIGNATURE || $UUID == "$(<"$STATE/$VOLUME/formatted-$SUCCESSOR")" ]] && ! find_mounts "$PART" && return
  elif [[ -z $SIGNATURE && ! -e $STATE/$SUCCESSOR/had-filesystem ]] && ! has_remains; then
    return
  fi
  refuse WrongFilesystem "The new volume $SUCCESSOR holds ${SIGNATURE:-a damaged filesystem}, and is not ours to format."
}

# refuse_unless_fits BYTES [INODES]
refuse_unless_fits() {
  local headroom=110
  measure "${SETUP[path]}"
  ((USED_BYTES * headroom / 100 <= $1)) ||
    refuse DoesNotFit "$((USED_BYTES / MIB)) MiB are in use, and with a tenth to spare they do not fit in $(($1 / MIB)) MiB."
  (($# == 1 || USED_INODES * headroom / 100 <= ${2:-0})) ||
    refuse DoesNotFit "$USED_INODES inodes are in use, and with a tenth to spare they do not fit in $2."
}

# We mount the replacement with the options that it will have in service, so that an unsupported option fails now and
# not after the switch.
mount_successor() {
  mkdir -p "$TARGET"
  must CopyFailed 'The new volume does not mount' \
    mount -t "${SETUP[type]}" -o "${SETUP[options]:-defaults},rw,async,noatime" "/dev/$SUCCESSOR_DISK" "$TARGET"
}

unmount_successor() {
  patiently umount "$TARGET" || refuse CopyFailed "The new volume is in use by $(users_of "$SUCCESSOR_DISK"): $OUTPUT"
}

prepare_successor() {
  local marker=$STATE/$VOLUME/formatted-$SUCCESSOR files
  if ! is_mounted_at "$SUCCESSOR_DISK" "$TARGET"; then
    refuse_unless_successor_is_free
    erase "$MIGRATION/trusted"
    [[ -e $marker ]] || save "$marker" "$(</proc/sys/kernel/random/uuid)"
    run_mkfs CopyFailed "${SETUP[type]}" "$SUCCESSOR_DISK" "$(<"$marker")"
    mount_successor
  fi
  measure "$TARGET"
  refuse_unless_fits $((USED_BYTES + AVAILABLE_BYTES)) "$INODES"
  files=$USED_INODES
  measure "$MIGRATION"
  ((files * 2048 < AVAILABLE_BYTES)) ||
    refuse CopyFailed "The lists of $files files need $((files / 512)) MiB in $STATE. Free that much on the root volume."
}

# Each round copies only what changed during the previous round, so the last round leaves little for the cutover.
copy_job() {
  local rounds=3
  prepare_successor
  while ((rounds--)); do
    copy_round live
    list_files "${SETUP[path]}" >"$MIGRATION/source.now"
    [[ $(comm -z -3 "$MIGRATION"/{trusted,source.now} | wc -c) != 0 ]] || break
  done
  save "$MIGRATION/stage" copied
}

freeze_source() {
  rm -f "$RUN/$VOLUME/in-service"
  : >"$RUN/$VOLUME/frozen"
  stop_own_services
  # A read-only remount applies to the whole filesystem, so it covers bind mounts and containers too. It fails while any
  # file is open for writing.
  patiently mount -o remount,ro "${SETUP[path]}" ||
    refuse StillWriting "${SETUP[path]} is still open for writing by $(users_of "$PART" writing). Stop that, or list its service."
}

cutover_job() {
  is_mounted_at "$SUCCESSOR_DISK" "$TARGET" || mount_successor
  # We check the replacement before the services stop, when a failure costs no downtime. If the source is already
  # frozen, we skip the check, because an earlier job that was killed has made changes of its own to the replacement.
  [[ -e $RUN/$VOLUME/frozen ]] || refuse_if_successor_changed
  freeze_source
  copy_round frozen
  verify_metadata
  unmount_successor
  find_mounts "$PART" || refuse NotMounted "$VOLUME was unmounted during the cutover."
  refuse_if_thawed
  save "$MIGRATION/stage" verified
}
