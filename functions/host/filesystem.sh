# Making a filesystem, and checking one. run_mkfs is the only thing in these scripts that overwrites a disk.

# run_mkfs REASON TYPE DEVICE UUID
run_mkfs() {
  need "mkfs.$2"
  if [[ $2 == xfs ]]; then
    must "$1" 'mkfs.xfs failed' mkfs.xfs -q -f -K -m "uuid=$4" "/dev/$3"
  else
    must "$1" "mkfs.$2 failed" "mkfs.$2" -q -F -E nodiscard -U "$4" "/dev/$3"
  fi
}

# has_bytes OFFSET HEX...
has_bytes() {
  [[ $(od -An -tx1 -j "$1" -N $(($# - 1)) "/dev/$PART") == " ${*:2}" ]]
}

# A filesystem whose first superblock is gone has no signature. Its spare superblocks and group headers give it away:
# XAGF and XFSB for XFS.
has_remains() {
  local size offset
  size=$(bytes_of "$PART")
  for offset in 512 4096; do ! has_bytes "$offset" 58 41 47 46 || return 0; done
  for offset in $((size / 4)) $((size / 2)); do ! has_bytes "$offset" 58 46 53 42 || return 0; done
  # The magic of ext4 has only two bytes, and unwritten encrypted blocks may read as noise, so the block size must fit too.
  for offset in $((128 * MIB)) $((384 * MIB)); do
    if has_bytes $((offset + 56)) 53 ef && has_bytes $((offset + 24)) 02 00 00 00; then return 0; fi
  done
  return 1
}

# mkfs.ext4 writes its signature last. mkfs.xfs writes it first, with a flag that it clears at the end.
was_cut_short() {
  [[ ${REQUEST[format]} != never && -e $STATE/$VOLUME/formatting ]] || return
  [[ -z $SIGNATURE ]] || { is_ours && [[ $SIGNATURE == xfs ]] && has_bytes 126 01; }
}

is_ours() {
  [[ $UUID && $UUID == "$(recall "$STATE/$VOLUME/formatting")" ]]
}

refuse_unless_blank() {
  local status=0
  if [[ -e $STATE/$VOLUME/had-filesystem ]] || has_remains; then
    refuse FilesystemDamaged "$VOLUME had a filesystem, and its superblock is gone. Repair it, or restore a snapshot."
  fi
  [[ ${REQUEST[format]} != never ]] || refuse NoFilesystem "$VOLUME has no filesystem, and we format only volumes that we made blank."
  [[ ${REQUEST[format]} == ifZeroed ]] || return 0
  need cmp
  cmp -s -n "$(bytes_of "$PART")" "/dev/$PART" /dev/zero || status=$?
  ((status < 2)) || refuse ProbeFailed "Cannot read all of /dev/$PART."
  ((status == 0)) || refuse NoFilesystem "$VOLUME has no filesystem, and does not read as zeros, so it may hold raw data. If that can go, run mkfs there."
}

# Sets OWNER to numbers, by trying the names on a scratch file. A user alone gets their login group, if they have one.
resolve_owner() {
  local trial=$RUN/$VOLUME/owner owner=${REQUEST[owner]:-0:0}
  : >"$trial"
  chown 0:0 "$trial"
  chown -- "$owner:" "$trial" 2>/dev/null || must MountFailed "The host does not know the owner $owner" chown -- "$owner" "$trial"
  OWNER=$(stat -c %u:%g "$trial")
}

# mount_privately REASON: where no service can see it.
mount_privately() {
  local options=rw
  [[ $SIGNATURE != xfs ]] || options=nouuid
  mkdir -p "$PRIVATE"
  must "$1" "$VOLUME does not mount" mount -t "$SIGNATURE" -o "$options" "/dev/$PART" "$PRIVATE"
}

ensure_filesystem() {
  local uuid
  if was_cut_short || { [[ -z $SIGNATURE ]] && refuse_unless_blank; }; then
    need "mkfs.${REQUEST[fsType]:-ext4}"
    resolve_owner
    uuid=$(</proc/sys/kernel/random/uuid)
    save "$STATE/$VOLUME/formatting" "$uuid"
    run_mkfs MountFailed "${REQUEST[fsType]:-ext4}" "$PART" "$uuid"
    probe "$PART"
  fi
  if [[ ${REQUEST[owner]} ]] && is_ours; then
    resolve_owner
    mount_privately MountFailed
    chown "$OWNER" "$PRIVATE"
    umount "$PRIVATE"
  fi
  erase "$STATE/$VOLUME/formatting"
  [[ $SIGNATURE == @(ext4|xfs) && $SIGNATURE == "${REQUEST[fsType]:-$SIGNATURE}" ]] ||
    refuse WrongFilesystem "$VOLUME holds $SIGNATURE, not ${REQUEST[fsType]:-ext4 or xfs}. We never format over it."
  save "$STATE/$VOLUME/had-filesystem" yes
}

# Repairs only what is safe without a person: e2fsck's preen mode, and XFS's own log.
check_filesystem() {
  local status=0
  if [[ $SIGNATURE == xfs ]]; then
    need xfs_repair
    mount_privately FilesystemDamaged
    umount "$PRIVATE"
    must FilesystemDamaged "$VOLUME is damaged. Run xfs_repair on /dev/$PART" xfs_repair -n "/dev/$PART"
  else
    need e2fsck
    OUTPUT=$(e2fsck -f -p "/dev/$PART" 2>&1) || status=$?
    ((status < 4)) || refuse FilesystemDamaged "$VOLUME is damaged. Run e2fsck on /dev/$PART: $OUTPUT"
  fi
}
