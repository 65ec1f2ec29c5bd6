# Finds a volume's disk, its filesystem and its mounts. We refer to disks and partitions by their kernel names, such as
# nvme1n1p1.

# look_for_disk VOLUME DEVICE: sets DISK.
look_for_disk() {
  local entry serial name=${2#/dev/}
  for entry in /sys/block/nvme*/device/serial; do
    read -r serial <"$entry" || continue
    DISK=${entry#/sys/block/} DISK=${DISK%%/*}
    [[ $serial != "${1/-/}" || ! -b /dev/$DISK ]] || return 0
  done
  # On Xen, disks have no serial numbers. The attachment's device name is reliable there, though sdf appears as xvdf.
  name=${name/#sd/xvd} name=${name%%[0-9]*}
  [[ -b /dev/$name ]] || return
  DISK=$(realpath "/dev/$name") DISK=${DISK##*/}
  # On Nitro, a name such as /dev/xvdf is a link that udev made, and it may lead to any volume. So we do not trust it.
  [[ $DISK != nvme* ]]
}

# EC2 says "attached" a moment before the kernel has the disk, so we try for a few seconds.
find_disk() {
  local tries=5
  until look_for_disk "$1" "$2"; do
    ((tries--)) || refuse DeviceNotFound "The host has no disk for $1."
    sleep 1
  done
}

list_parts() {
  local entry
  PARTS=()
  for entry in "/sys/block/$DISK"/*/partition; do
    entry=${entry%/*}
    PARTS+=("${entry##*/}")
  done
}

bytes_of() {
  echo $(($(<"/sys/class/block/$1/size") * 512))
}

# Sets MOUNTS, oldest first, and from them MOUNTED_TYPE and READ_ONLY. Fails if the device is not mounted.
find_mounts() {
  local wanted number target rest type source options
  read -r wanted <"/sys/class/block/$1/dev"
  MOUNTS=() READ_ONLY=
  while read -r _ _ number _ target rest; do
    read -r type source options <<<"${rest#* - }"
    [[ $number == "$wanted" || $source == "/dev/$1" ]] || continue
    printf -v target %b "${target//\\/\\0}"
    MOUNTS+=("$target") MOUNTED_TYPE=$type
    [[ $options, != ro,* ]] || READ_ONLY=yes
  done <<<"$(</proc/self/mountinfo)"
  ((${#MOUNTS[@]}))
}

# is_mounted_at DEVICE PATH
is_mounted_at() {
  local target
  find_mounts "$1" || return
  for target in "${MOUNTS[@]}"; do
    [[ $target != "$2" ]] || return 0
  done
  return 1
}

is_mount_point() {
  [[ $(</proc/self/mountinfo) =~ (^|$'\n')([^ ]+ ){4}"$1 " ]]
}

# Sets PART and MOUNTS to the largest mounted filesystem on DISK. We take the largest because a root volume also has
# small filesystems for booting.
find_mounted_part() {
  local part size largest=0
  list_parts
  PART=
  for part in "$DISK" "${PARTS[@]}"; do
    read -r size <"/sys/class/block/$part/size"
    if ((size > largest)) && find_mounts "$part"; then PART=$part largest=$size; fi
  done
  [[ $PART ]] && find_mounts "$PART"
}

# Sets SIGNATURE (empty if there is none), TABLE, UUID and LABEL from the device itself, never from a cache.
probe() {
  local found status=0 key value device=/dev/$1
  SIGNATURE='' TABLE='' UUID='' LABEL=''
  found=$(blkid -p -o export "$device" 2>&1) || status=$?
  if ((status == 2)) && [[ -z $found ]]; then
    # blkid also reports "nothing found" for a device that it could not read, so we check that both ends are readable.
    must ProbeFailed "Cannot read $device" dd if="$device" of=/dev/null bs=1M count=1 iflag=direct
    must ProbeFailed "Cannot read $device" dd if="$device" of=/dev/null bs=1M skip=$(($(bytes_of "$1") / MIB - 1)) iflag=direct
    return
  fi
  ((status == 0)) || refuse ProbeFailed "blkid could not tell what is on $device (exit $status). $found"
  while IFS='=' read -r key value; do
    case $key in
      TYPE) SIGNATURE=$value ;;
      PTTYPE) TABLE=$value ;;
      UUID) UUID=$value ;;
      LABEL) LABEL=$value ;;
    esac
  done <<<"$found"
  # Unwritten blocks of an encrypted volume may read as noise. These two kinds of partition table have so little
  # structure that blkid finds one of them on about 1 in 3,000 such volumes. So we ignore them: they say nothing about
  # whether the volume is empty.
  [[ $SIGNATURE || $TABLE != @(atari|PMBR) ]] || return 0
  SIGNATURE=${SIGNATURE:-${TABLE:+$TABLE partition table}}
  SIGNATURE=${SIGNATURE:-something unknown}
}

refuse_layers() {
  [[ $SIGNATURE != @(LVM2_member|crypto_LUKS|*_raid_member) ]] ||
    refuse UnsupportedLayout "$VOLUME holds $SIGNATURE. LVM, LUKS and RAID are left alone: manage them on the host."
}

# Sets PART to the disk or partition that holds the filesystem, or would hold a new filesystem, and probes PART.
find_part() {
  local part candidates=()
  if ! find_mounted_part; then
    for part in "${PARTS[@]}"; do
      probe "$part"
      refuse_layers
      [[ $SIGNATURE != @(ext[234]|xfs) ]] || candidates+=("$part")
    done
    ((${#candidates[@]} < 2)) || refuse UnsupportedLayout "$VOLUME has several filesystems: ${candidates[*]}."
    PART=${candidates[0]:-$DISK}
  fi
  probe "$PART"
  refuse_layers
}

# Sets WHAT to a name for PART that is still valid after a reboot. The filesystem's UUID alone is not enough, because a
# volume that was restored from a snapshot has the same UUID as the original.
find_stable_name() {
  local link tries=20
  WHAT=/dev/$PART
  while ((tries--)); do
    if [[ $PART == nvme* ]]; then
      for link in /dev/disk/by-id/nvme-*_"${VOLUME/-/}"{,-part*}; do
        if [[ $link -ef $WHAT ]]; then WHAT=$link UUID='' && return; fi
      done
    elif [[ -e /dev/disk/by-uuid/$UUID ]]; then
      return
    fi
    udevadm trigger "/sys/class/block/$PART"
    udevadm settle --timeout=2 || true
  done
  refuse DeviceNotFound "udev made no link under /dev/disk for $WHAT."
}
