# The whole program of the sample document. infra/sample-document.ts builds the document, and
# functions/core/host/sampling.ts reads its output. The program takes no lock, so that a long check or copy of one
# volume cannot hide that another volume is filling up. The SSM agent stores a copy of the program for each run, so the
# program includes none of the other scripts, and a test limits its size.

# sample_disk VOLUME DEVICE: sets `disk`, as look_for_disk does in device.sh.
sample_disk() {
  local entry serial name=${2#/dev/}
  for entry in /sys/block/nvme*/device/serial; do
    disk=${entry%/*/*}
    read -r serial <"$entry" && [[ $serial == "${1/-/}" ]] && return
  done
  name=${name/#sd/xvd}
  disk=$(realpath -e "/dev/${name%%[0-9]*}") && disk=/sys/block/${disk##*/} && [[ $disk != */nvme* ]]
}

# Prints each mount of the disk or of a partition, with its size and use in blocks and inodes.
sample_mounts() {
  local entry wanted number path rest type source
  for entry in "$disk"/{,"${disk##*/}"*/}dev; do
    read -r wanted <"$entry" || continue
    entry=${entry%/dev}
    while read -r _ _ number _ path rest; do
      read -r type source _ <<<"${rest#* - }"
      [[ $number == "$wanted" || $source == /dev/${entry##*/} ]] || continue
      echo "mount $1 $type $path $(stat -f -c '%S %b %f %a %c %d' -- "$(printf %b "${path//\\/\\0}")")"
    done </proc/self/mountinfo
  done
}

op_sample() {
  local each disk fields service parts old own=/awsrunShellScript/ebsReconcilerSample
  shopt -s nullglob
  export LC_ALL=C PATH=/usr/sbin:/usr/bin:/sbin:/bin
  # The agent keeps a folder for each command for two weeks, so we remove the folders of our earlier runs. We recognise
  # them by the step's name, which only this document uses.
  if [[ $0 == /*/orchestration/*$own/_script.sh ]]; then
    find "${0%/*/*/*/*}"/*$own -prune -mmin +30 | while read -r old; do rm -r "${old%"$own"}"; done
  fi
  : "${SSM_volumes:?Update the SSM agent to 3.3.2746.0 or later}"
  for each in ${SSM_volumes//,/ }; do
    IFS=: read -ra fields <<<"$each"
    sample_disk "${fields[@]}" 2>/dev/null || continue
    sample_mounts "${fields[0]}"
    for service in "${fields[@]:2}"; do
      # Debian's postgresql.service stays active when the clusters that are part of it fail.
      read -ra parts < <(systemctl show -p ConsistsOf "$service" | cut -d= -f2)
      echo "service ${fields[0]} $service $({
        systemctl show -p Type -p ActiveState -p SubState -p Job -p TriggeredBy "$service"
        ((${#parts[@]})) && systemctl is-failed -q -- "${parts[@]}" && echo FailedPart=yes
      } | tr '\n' ' ')"
    done
  done
  echo end
}
