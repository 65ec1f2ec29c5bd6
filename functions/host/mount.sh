# The `mount` operation.

check_mount_point() {
  local path=${REQUEST[path]} first
  [[ $(realpath -m "$path") == "$path" ]] || refuse MountPointInUse "$path leads through a symbolic link. Use the real path."
  ! is_mount_point "$path" || refuse MountPointInUse "Something else is mounted at $path."
  [[ -e $path ]] || return 0
  [[ -d $path ]] || refuse MountPointInUse "$path is not a directory."
  first=$(find "$path" -mindepth 1 -print -quit)
  [[ -z $first ]] || refuse MountPointInUse "$path holds files, such as $first, which a mount would hide. Move them away."
}

# forget VOLUME: the setup goes last, so that a script killed halfway finds it again.
forget() {
  if load_setup "$1"; then
    remove_boot_units
    remove_service_guards
  fi
  erase "$STATE/$1"/{disarmed,successor,formatting,setup}
}

# The source of a shrink, or a volume that was detached by force, may still claim our path.
take_over_path() {
  local file other
  # From here on this volume holds live data, and no copy may format it.
  erase "$STATE"/*/"formatted-$VOLUME"
  for file in "$STATE"/*/setup; do
    other=${file%/*} other=${other##*/}
    if [[ $other == "$VOLUME" ]] || ! load_setup "$other"; then continue; fi
    if [[ ${SETUP[path]} == "${REQUEST[path]}" ]]; then
      # Its guards stay in force until ours replace them.
      erase "$STATE/$other"/{disarmed,successor,setup}
    elif [[ $(recall "$STATE/$other/successor") == "$VOLUME" ]]; then
      forget "$other"
    fi
  done
}

# A remount would keep the options that were taken out, so a change of options unmounts too.
leave_old_mount() {
  load_setup "$VOLUME" || return 0
  [[ ${SETUP[path]} != "${REQUEST[path]}" || ${SETUP[options]} != "${REQUEST[options]}" ]] || return 0
  if is_mounted_at "$PART" "${SETUP[path]}"; then
    stop_own_services
    if ! try_unmount "$PART" "${SETUP[path]}"; then
      start_services
      refuse MountBusy "$BUSY"
    fi
  fi
  [[ ${SETUP[path]} == "${REQUEST[path]}" ]] || forget "$VOLUME"
}

setup_from_request() {
  local each services=() others=()
  for each in ${REQUEST[services]//,/ }; do services+=("$(unit_of_service "$each")"); done
  for each in ${REQUEST[alsoNeeds]//,/ }; do others+=("$(unit_of_service "${each%:*}"):${each#*:}"); done
  SETUP=(
    [path]=${REQUEST[path]} [unit]=$(systemd-escape --path "${REQUEST[path]}") [what]=$WHAT [uuid]=$UUID
    [type]=$SIGNATURE [options]=${REQUEST[options]} [services]=${services[*]} [needs]=${others[*]} [member]=${REQUEST[member]}
  )
}

op_mount() {
  need_fields path format check
  check_mount_path "${REQUEST[path]}"
  [[ ${REQUEST[services]},${REQUEST[alsoNeeds]} != *amazon-ssm-agent* ]] ||
    refuse InvalidRequest 'The SSM agent cannot be one of the services: it runs these scripts.'
  find_disk "$VOLUME" "${REQUEST[device]}"
  ! is_mount_point "$PRIVATE" || umount "$PRIVATE"
  find_part
  ! is_mounted_at "$PART" / || refuse UnsupportedLayout "$VOLUME is the root volume. Leave out its mount."
  is_mounted_at "$PART" "${REQUEST[path]}" || check_mount_point
  ensure_filesystem
  # Once the source is writable again, nothing that was verified holds.
  end_migration
  leave_old_mount
  if [[ ${REQUEST[check]} == true ]] && ! find_mounts "$PART"; then check_filesystem; fi

  find_stable_name
  take_over_path
  drop_dismissed_guards
  setup_from_request
  save_setup
  write_ordinals
  erase "$STATE/$VOLUME"/{disarmed,successor}
  write_units
  # A service that started without the volume would go on using the directory underneath.
  is_mounted_at "$PART" "${SETUP[path]}" || stop_own_services
  start_mount
  start_services
  refuse_if_held_back
  answer_filesystem "${SETUP[path]}" "${SETUP[type]}"
}
