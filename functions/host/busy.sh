# Unmounts filesystems, and names the processes or mounts that keep a filesystem busy.

# Retries a command for a few seconds, because a service's last processes can outlast `systemctl stop` by a moment.
patiently() {
  local tries=3
  until OUTPUT=$("$@" 2>&1); do
    ((tries--)) || return 1
    sleep 1
  done
}

# Turns paths under /proc, one a line, into "name (pid 1), ...".
name_processes() {
  local pid name names=
  for pid in $(cut -d/ -f3 | sort -nu | head -n 10); do
    read -r name 2>/dev/null <"/proc/$pid/comm" && names+="${names:+, }$name (pid $pid)"
  done
  echo "${names:-no process that we can see}"
}

# users_of DEVICE [writing]: names the processes that use the device. We read /proc, because minimal images have neither
# fuser nor lsof.
users_of() {
  local major minor mode=000 mapping=.... links=(fd map_files cwd root)
  IFS=: read -r major minor <"/sys/class/block/$1/dev"
  [[ -z ${2:-} ]] || mode=200 mapping=.w.s links=(fd)
  {
    # The mode of a link under /proc tells how the file was opened.
    printf '%s\n' "${links[@]}" | while read -r link; do
      find /proc/[0-9]*/"$link" -maxdepth 1 -type l -perm -"$mode" -exec stat -L -c '%d %n' {} + || true
    done | grep "^$(((minor & 255) | major << 8 | (minor >> 8) << 20)) " || true
    grep -lE "^[^ ]+ $mapping [^ ]+ $(printf %02x:%02x "$major" "$minor") " /proc/[0-9]*/maps || true
  } 2>/dev/null | name_processes
}

mounts_below() {
  cut -d' ' -f5 /proc/self/mountinfo | grep "^${1//./[.]}/" || true
}

# try_unmount DEVICE PATH: leaves the reason in BUSY if it fails.
try_unmount() {
  local below
  # If another filesystem is mounted on top of ours, umount would unmount that filesystem instead.
  if [[ $(findmnt -nro MAJ:MIN -M "$2" | tail -n 1) != "$(<"/sys/class/block/$1/dev")" ]]; then
    BUSY="Another filesystem is mounted over $2. Unmount it."
    return 1
  fi
  ! patiently umount "$2" || return 0
  below=$(mounts_below "$2")
  BUSY="$2 is in use by $(users_of "$1").${below:+ Mounted below it: $below.} $OUTPUT"
  return 1
}

unmount_everywhere() {
  local holders
  while find_mounts "$1"; do
    try_unmount "$1" "${MOUNTS[-1]}" || refuse MountBusy "$BUSY"
  done
  holders=("/sys/class/block/$1/holders"/*)
  ((${#holders[@]} == 0)) || refuse MountBusy "/dev/$1 is in use by ${holders[*]##*/} (LVM, LUKS or RAID). Close that on the host."
  # The filesystem stays active and unflushed while a container has its own mount of it, or while a lazy unmount is
  # unfinished. So we check that the kernel has removed the filesystem's entry from /sys/fs.
  patiently test ! -e "/sys/fs/ext4/$1" -a ! -e "/sys/fs/xfs/$1" && return
  holders=("$({ grep -lE "^[0-9]+ [0-9]+ $(<"/sys/class/block/$1/dev") " /proc/[0-9]*/mountinfo 2>/dev/null || true; } | name_processes)")
  refuse MountBusy "$VOLUME is still mounted in another mount namespace, by ${holders[0]}. Files are held by $(users_of "$1")."
}
