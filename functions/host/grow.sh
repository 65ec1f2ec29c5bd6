# The `grow` operation. It writes nothing outside /run, since the volume to grow may be a root volume that is full.

await_size() {
  local tries=5 rescan=/sys/block/$DISK/device/rescan_controller
  until (($(bytes_of "$DISK") >= REQUEST[sizeGiB] * GIB)); do
    ((tries--)) || refuse SizeNotVisible "The host sees $(($(bytes_of "$DISK") / GIB)) GiB of $VOLUME, not yet ${REQUEST[sizeGiB]}."
    [[ ! -w $rescan ]] || echo 1 >"$rescan" || true
    sleep 1
  done
}

# Succeeds if PART reaches nearly to the end of DISK. We allow a margin, because the partition table and alignment take
# some space, and growpart ignores a gain of a few MiB.
reaches_end() {
  (($(bytes_of "$DISK") - $(<"/sys/class/block/$PART/start") * 512 - $(bytes_of "$PART") < 32 * MIB))
}

grow_partition() {
  local other
  probe "$DISK"
  if [[ $TABLE == dos ]] && (($(bytes_of "$DISK") > 2048 * GIB)); then
    refuse UnsupportedLayout "$VOLUME has an MBR partition table, which ends at 2 TiB. Convert it to GPT on the host."
  fi
  for other in "${PARTS[@]}"; do
    (($(<"/sys/class/block/$other/start") <= $(<"/sys/class/block/$PART/start"))) ||
      refuse UnsupportedLayout "/dev/$other lies between /dev/$PART and the new space. Move or remove it on the host."
  done
  ! reaches_end || return 0
  need growpart
  # growpart exits with 1 when it has nothing to do, so we check the partition's size instead of the exit status.
  OUTPUT=$(growpart "/dev/$DISK" "$(<"/sys/class/block/$PART/partition")" 2>&1) || true
  # An earlier run may have been killed after it wrote the partition table, but before it told the kernel.
  reaches_end || partx --update "/dev/$DISK" || true
  reaches_end || refuse GrowFailed "/dev/$PART did not grow: $OUTPUT"
}

grow_filesystem() {
  local bytes=0
  if [[ $MOUNTED_TYPE == xfs ]]; then
    need xfs_growfs
    must GrowFailed 'xfs_growfs failed' xfs_growfs -d "${MOUNTS[0]}"
    must GrowFailed 'xfs_growfs failed' xfs_growfs -n "${MOUNTS[0]}"
    [[ ! $OUTPUT =~ data\ +=\ +bsize=([0-9]+)\ +blocks=([0-9]+) ]] || bytes=$((BASH_REMATCH[1] * BASH_REMATCH[2]))
  else
    need resize2fs dumpe2fs
    must GrowFailed 'resize2fs failed' resize2fs "/dev/$PART"
    must GrowFailed 'dumpe2fs failed' dumpe2fs -h "/dev/$PART"
    [[ ! $OUTPUT =~ Block\ count:\ +([0-9]+).*Block\ size:\ +([0-9]+) ]] || bytes=$((BASH_REMATCH[1] * BASH_REMATCH[2]))
  fi
  # Both ext4 and XFS leave out a last block group that would be too small to use, so we allow a margin.
  (($(bytes_of "$PART") - bytes < 128 * MIB)) || refuse GrowFailed "The filesystem has $bytes bytes, and does not fill /dev/$PART."
}

op_grow() {
  need_fields sizeGiB
  find_disk "$VOLUME" "${REQUEST[device]}"
  # We probe every partition, so that a mounted /boot cannot hide that the rest of the volume is LVM.
  list_parts
  for PART in "$DISK" "${PARTS[@]}"; do
    probe "$PART"
    refuse_layers
  done
  find_mounted_part || refuse NotMounted "$VOLUME is not mounted, and filesystems grow only online."
  [[ $MOUNTED_TYPE == @(ext[34]|xfs) ]] || refuse UnsupportedLayout "$VOLUME holds $MOUNTED_TYPE. Only ext4 and XFS grow."
  await_size
  [[ $PART == "$DISK" ]] || grow_partition
  grow_filesystem
  answer_filesystem "${MOUNTS[0]}" "$MOUNTED_TYPE"
}
