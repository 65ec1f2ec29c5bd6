# The `mount` operation.

check_mount_point() {
  local path=${REQUEST[path]} first below
  [[ $(realpath -m "$path") == "$path" ]] || refuse MountPointInUse "$path leads through a symbolic link. Use the real path."
  ! is_mount_point "$path" || refuse MountPointInUse "Something else is mounted at $path."
  [[ -e $path ]] || return 0
  [[ -d $path ]] || refuse MountPointInUse "$path is not a directory."
  below=$(mounts_below "$path")
  [[ -z $below ]] || refuse MountPointInUse "Other filesystems are mounted below $path: $below. Unmount them first."
  [[ ${REQUEST[existingFiles]} != Seed ]] || return 0
  first=$(find "$path" -mindepth 1 -print -quit)
  [[ -z $first ]] || refuse MountPointInUse "$path holds files, such as $first, which a mount would hide. Set mount.existingFiles to Seed, or stop whatever uses them and move them away."
}

# forget VOLUME: removes the volume's units and state. We erase the setup last, so that if the script is killed halfway,
# the next run can still find the units.
forget() {
  if load_setup "$1"; then
    remove_boot_units
    remove_service_guards
  fi
  erase "$STATE/$1"/{disarmed,successor,formatting,setup}
}

# The saved setup of another volume may still claim our path, if that volume was the source of a shrink or was detached
# by force.
take_over_path() {
  local file other
  # From here on this volume holds live data, and no copy may format it.
  erase "$STATE"/*/"formatted-$VOLUME"
  for file in "$STATE"/*/setup; do
    other=${file%/*} other=${other##*/}
    if [[ $other == "$VOLUME" ]] || ! load_setup "$other"; then continue; fi
    if [[ ${SETUP[path]} == "${REQUEST[path]}" ]]; then
      # The other volume's guards stay in force until our guards replace them.
      erase "$STATE/$other"/{disarmed,successor,setup}
    elif [[ $(recall "$STATE/$other/successor") == "$VOLUME" ]]; then
      forget "$other"
    fi
  done
}

# Unmounts the volume if its path or its options have changed. A remount would keep any option that was removed.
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

# If the files belong to a uid other than the owner's, we refuse only if a service then fails. Many volumes work well
# with such files.
start_services_of_owner() {
  local service
  find_misowned_files
  if [[ -z $MISOWNED ]]; then
    start_services
    return
  fi
  try_services
  # systemd counts a simple service as started before it has opened any file, so we give the service time to fail.
  [[ -z ${SETUP[services]} ]] || sleep 3
  for service in ${SETUP[services]}; do
    [[ $(systemctl is-failed "$service") != @(failed|activating) ]] || FAILURES=${FAILURES:-"$service failed. $(journal_of "$service")"}
  done
  [[ -z $FAILURES ]] || refuse WrongOwner "$MISOWNED $FAILURES"
  note OtherOwner "$MISOWNED"
}

op_mount() {
  need_fields path format check
  check_mount_path "${REQUEST[path]}"
  [[ ${REQUEST[services]},${REQUEST[alsoNeeds]} != *amazon-ssm-agent* ]] ||
    refuse InvalidRequest 'The SSM agent cannot be one of the services: it runs these scripts.'
  lock_path "${REQUEST[path]}"
  BEFORE_REFUSAL=before_refusing_mount
  find_disk "$VOLUME" "${REQUEST[device]}"
  ! is_mount_point "$PRIVATE" || umount "$PRIVATE"
  find_part
  ! is_mounted_at "$PART" / || refuse UnsupportedLayout "$VOLUME is the root volume. Leave out its mount."
  is_mounted_at "$PART" "${REQUEST[path]}" || check_mount_point
  await_package
  ensure_filesystem
  # This mount makes the source of a shrink writable again, so whatever the shrink has verified no longer counts.
  end_migration
  leave_old_mount
  if [[ ${REQUEST[check]} == true ]] && ! find_mounts "$PART"; then check_filesystem; fi

  find_stable_name
  move_files_aside
  if has_served && ! is_in_place; then record_active_services; fi
  take_over_path
  drop_dismissed_guards
  setup_from_request
  save_setup
  write_ordinals
  erase "$STATE/$VOLUME"/{disarmed,successor}
  write_units
  release_holds "${SETUP[unit]}"
  # A service that started without the volume would go on using the directory underneath.
  is_mounted_at "$PART" "${SETUP[path]}" || stop_own_services
  start_mount
  start_services_of_owner
  refuse_if_held_back
  note_root_disk
  answer_filesystem "${SETUP[path]}" "${SETUP[type]}"
}
