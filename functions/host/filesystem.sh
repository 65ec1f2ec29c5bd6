# Makes and checks filesystems. Only run_mkfs and write_stamp write to a raw disk.

# run_mkfs REASON TYPE DEVICE UUID [OPTION...]
run_mkfs() {
  need "mkfs.$2"
  if [[ $2 == xfs ]]; then
    must "$1" 'mkfs.xfs failed' mkfs.xfs -q -f -K -m "uuid=$4" "${@:5}" "/dev/$3"
  else
    must "$1" "mkfs.$2 failed" "mkfs.$2" -q -F -E nodiscard -U "$4" "${@:5}" "/dev/$3"
  fi
}

# has_bytes OFFSET HEX...
has_bytes() {
  [[ $(od -An -tx1 -j "$1" -N $(($# - 1)) "/dev/$PART") == " ${*:2}" ]]
}

# If a filesystem's first superblock is gone, blkid finds no signature. So we also search for spare superblocks and
# allocation group headers, which in XFS begin with XFSB and XAGF.
has_remains() {
  local size offset
  size=$(bytes_of "$PART")
  for offset in 512 4096; do ! has_bytes "$offset" 58 41 47 46 || return 0; done
  for offset in $((size / 4)) $((size / 2)); do ! has_bytes "$offset" 58 46 53 42 || return 0; done
  # The magic number of ext4 has only two bytes, and unwritten encrypted blocks may read as noise. So we also require
  # the block size to match.
  for offset in $((128 * MIB)) $((384 * MIB)); do
    if has_bytes $((offset + 56)) 53 ef && has_bytes $((offset + 24)) 02 00 00 00; then return 0; fi
  done
  return 1
}

# Before mkfs runs, we write this stamp to a sector that mkfs leaves alone. If mkfs is cut short, the stamp tells the
# next host that the partial filesystem is ours.
stamp() {
  echo "ebs-reconciler is formatting $VOLUME"
}

write_stamp() {
  must MountFailed "Cannot write to /dev/$PART" \
    dd of="/dev/$PART" bs=4096 seek=$((120 * MIB / 4096)) iflag=fullblock conv=sync,fsync status=none <<<"$1"
}

has_stamp() {
  stamp | cmp -s -n "$(stamp | wc -c)" -i 0:$((120 * MIB)) - "/dev/$PART"
}

# Succeeds if a mkfs of ours was cut short on this volume. mkfs.ext4 writes its signature last. mkfs.xfs writes its
# signature first, with an "in progress" flag that it clears at the end.
was_cut_short() {
  [[ ${REQUEST[format]} != never ]] || return
  # With ifZeroed, someone may have written to the raw device and left the stamp intact, so the stamp proves nothing.
  [[ -e $STATE/$VOLUME/formatting ]] || { [[ ${REQUEST[format]} != ifZeroed ]] && has_stamp; } || return
  [[ -z $SIGNATURE ]] || { is_ours && [[ $SIGNATURE == xfs ]] && has_bytes 126 01; }
}

is_ours() {
  [[ $LABEL == "$UNFINISHED" ]] || [[ $UUID && $UUID == "$(recall "$STATE/$VOLUME/formatting")" ]]
}

# In random noise, one byte in 65,536 is a zero that follows a zero. The start of any filesystem has many times more.
reads_as_noise() {
  local bytes=$((512 * MIB)) left
  left=$(head -c "$bytes" "/dev/$PART" | tr -s '\0' | wc -c) || refuse ProbeFailed "Cannot read /dev/$PART."
  ((bytes - left < bytes / 32768))
}

refuse_unless_blank() {
  local status=0
  if [[ -e $STATE/$VOLUME/had-filesystem ]] || has_remains; then
    refuse FilesystemDamaged "$VOLUME had a filesystem, and its superblock is gone. Repair it, or restore a snapshot."
  fi
  [[ ${REQUEST[format]} != never ]] || refuse NoFilesystem "$VOLUME has no filesystem, and we format only volumes that we made blank."
  [[ ${REQUEST[format]} != ifUnsigned ]] || return 0
  [[ ${REQUEST[format]} != ifNoise ]] || ! reads_as_noise || return 0
  need cmp
  cmp -s -n "$(bytes_of "$PART")" "/dev/$PART" /dev/zero || status=$?
  ((status < 2)) || refuse ProbeFailed "Cannot read all of /dev/$PART."
  ((status == 0)) || refuse NoFilesystem "$VOLUME has no filesystem, and does not read as zeros, so it may hold raw data."
}

# mount_privately REASON: mounts PART at $PRIVATE, where no service can see it.
mount_privately() {
  local options=rw
  [[ $SIGNATURE != xfs ]] || options=nouuid
  mkdir -p "$PRIVATE"
  must "$1" "$VOLUME does not mount" mount -t "$SIGNATURE" -o "$options" "/dev/$PART" "$PRIVATE"
}

make_filesystem() {
  local type=${REQUEST[fsType]:-ext4} uuid
  need "mkfs.$type"
  resolve_owner
  uuid=$(</proc/sys/kernel/random/uuid)
  save "$STATE/$VOLUME/formatting" "$uuid"
  write_stamp "$(stamp)"
  run_mkfs MountFailed "$type" "$PART" "$uuid" -L "$UNFINISHED"
  probe "$PART"
}

# A new filesystem has the SELinux type unlabeled_t, which confined services cannot use. So we give the filesystem the
# context that the policy has for its mount point.
label_for_selinux() {
  selinuxenabled 2>/dev/null && ! has_files "$PRIVATE" || return 0
  need restorecon chcon
  mkdir -p "${REQUEST[path]}"
  has_files "${REQUEST[path]}" || must MountFailed 'restorecon failed' restorecon "${REQUEST[path]}"
  must MountFailed "Cannot label $VOLUME for SELinux" chcon --reference="${REQUEST[path]}" "$PRIVATE"
}

# Does all that a new filesystem needs before a service sees it. We remove the label $UNFINISHED last, so that any host
# can resume this work.
finish_filesystem() {
  resolve_owner
  ! has_stamp || write_stamp ''
  mount_privately MountFailed
  # initdb and Kafka refuse a data directory that contains lost+found. e2fsck makes a new lost+found when it needs one.
  rmdir "$PRIVATE/lost+found" 2>/dev/null || true
  seed_filesystem
  label_for_selinux
  [[ -z ${REQUEST[owner]} ]] || chown "$OWNER" "$PRIVATE"
  umount "$PRIVATE"
  if [[ $SIGNATURE == xfs ]]; then
    must MountFailed 'xfs_admin failed' xfs_admin -L -- "/dev/$PART"
  else
    must MountFailed 'e2label failed' e2label "/dev/$PART" ''
  fi
  sync "/dev/$PART"
  LABEL=
}

ensure_filesystem() {
  if was_cut_short || { [[ -z $SIGNATURE ]] && refuse_unless_blank; }; then make_filesystem; fi
  [[ $SIGNATURE == @(ext4|xfs) && $SIGNATURE == "${REQUEST[fsType]:-$SIGNATURE}" ]] ||
    refuse WrongFilesystem "$VOLUME holds $SIGNATURE, not ${REQUEST[fsType]:-ext4 or xfs}. We never format over it."
  if is_ours && ! find_mounts "$PART"; then finish_filesystem; fi
  erase "$STATE/$VOLUME/formatting"
  save "$STATE/$VOLUME/had-filesystem" yes
}

# Makes only the repairs that are safe without a person: e2fsck's preen mode, and the replay of XFS's log.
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
    # e2fsck makes a lost+found even when it has nothing to put there.
    if [[ $OUTPUT == *'lost+found not found'* ]]; then
      mount_privately FilesystemDamaged
      rmdir "$PRIVATE/lost+found" || true
      umount "$PRIVATE"
    fi
  fi
}
