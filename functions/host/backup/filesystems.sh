# Finds the filesystems to freeze, and keeps other commands away from their volumes. As in device.sh, a "part" is the
# kernel's name for a disk or a partition.

# is_on PART DESCRIPTOR: whether the open directory is in the part's filesystem.
is_on() {
  local key value wanted='' id number rest
  while read -r key value; do
    [[ $key != mnt_id: ]] || wanted=$value
  done <"/proc/self/fdinfo/$2"
  while read -r id _ number rest; do
    [[ $id == "$wanted" ]] || continue
    [[ $number == "$(<"/sys/class/block/$1/dev")" || ${rest#* - * } == "/dev/$1 "* ]] && return
  done <<<"$(</proc/self/mountinfo)"
  return 1
}

# Opens a mount point of the part, and sets OPENED to the descriptor and TARGET to the path. We freeze and thaw through
# the descriptor. While it is open, `umount` fails, and a new mount over the path cannot lead us to another filesystem.
open_filesystem() {
  find_mounts "$1" || return
  for TARGET in "${MOUNTS[@]}"; do
    # Our own temporary mounts, during a seed or a shrink, are not in service.
    [[ -d $TARGET && $TARGET != "$RUN"/* ]] || continue
    exec {OPENED}<"$TARGET" || continue
    ! is_on "$1" "$OPENED" || return 0
    exec {OPENED}<&-
  done
  return 1
}

# refuse_if_vital VOLUME PART: our scripts and the SSM agent must be able to run while the filesystems are frozen.
refuse_if_vital() {
  local path directory
  for path in / /usr "$STATE" /var/lib/amazon/ssm; do
    [[ -d $path ]] || continue
    exec {directory}<"$path"
    # R24: a script never freezes the root filesystem. Mutation: drop.
    ! is_on "$2" "$directory" || fail "$1 holds $path, which we never freeze, because the host needs it to thaw."
    exec {directory}<&-
  done
}

# claim_volume VOLUME DEVICE: adds the volume's filesystems to DESCRIPTORS and PATHS, which are keyed by part.
claim_volume() {
  local part holders count=${#PATHS[@]}
  lock "$1"
  # The lock ends with the job's process. `lock` also waits for this file, which lasts until the `after` hook has run.
  : >"$LIVE/$1"
  look_for_disk "$1" "$2" || fail "The host has no disk for $1."
  # A cutover runs in the background without the lock, and cannot make a frozen filesystem read-only.
  [[ $(recall "$STATE/$1/migration/stage") != @(syncing|verifying|verified) ]] || fail "$1 is in the cutover of a shrink."
  list_parts
  for part in "$DISK" "${PARTS[@]}"; do
    refuse_if_vital "$1" "$part"
    holders=("/sys/class/block/$part/holders"/*)
    ((${#holders[@]} == 0)) || fail "$1 is in use by LVM, LUKS or RAID, whose filesystems we do not freeze."
    if open_filesystem "$part"; then
      DESCRIPTORS["$part"]=$OPENED PATHS["$part"]=$TARGET
    elif [[ -e /sys/fs/ext4/$part || -e /sys/fs/xfs/$part ]]; then
      fail "$1 is not mounted where we can reach it. Another mount may cover it, or only a container may have it."
    fi
  done
  ((${#PATHS[@]} > count)) || fail "$1 is not mounted, so it has no filesystem to freeze."
}

claim_volumes() {
  local entry entries
  declare -gA DESCRIPTORS=() PATHS=()
  # Every run locks its volumes in the same order, so that two runs cannot wait for each other.
  entries=$(sort -u -t : -k 1,1 <<<"${REQUEST[volumes]//,/$'\n'}")
  for entry in $entries; do claim_volume "${entry%:*}" "${entry#*:}"; done
}

sectors_written() {
  read -r _ _ _ _ _ _ SECTORS _ <"/sys/class/block/$1/stat"
}
