# R23: once a volume has held a service's data, that service runs on the volume or not at all.
#
# A hold is a systemd drop-in, SERVICE.d/ebs-reconciler-VOLUME@PATH.conf, whose assertion always fails. An ordinary
# guard is not enough, because it would let the service start on whatever else is mounted at the path. A mount or an
# unmount removes the hold.

# Sets SERVICES to the units of REQUEST, and ACTIVE to those of them that are running.
find_active_services() {
  local each
  SERVICES=() ACTIVE=()
  for each in ${REQUEST[services]//,/ }; do
    each=$(unit_of_service "$each")
    SERVICES+=("$each")
    [[ $(systemctl is-active "$each") != @(active|activating|reloading) ]] || ACTIVE+=("$each")
  done
}

# Whether the volume is mounted where the request wants it, or where we mounted it last.
is_in_place() {
  [[ ${PART:-} ]] || return
  # A person may have moved the mount and left a symbolic link, through which the services still reach the volume.
  is_mounted_at "$PART" "$(realpath -m "${REQUEST[path]}")" ||
    { load_setup "$VOLUME" && is_mounted_at "$PART" "${SETUP[path]}"; }
}

# Succeeds if the volume has ever held its services' data. The request tells us, but the host remembers the fact too,
# because a DynamoDB table that was lost or restored may have forgotten it.
has_served() {
  [[ ! -e $STATE/$VOLUME/served ]] || return 0
  [[ ${REQUEST[served]} == yes ]] || [[ ${REQUEST[served]} && ${SIGNATURE:-} == @(ext4|xfs) && $LABEL != "$UNFINISHED" ]]
}

# The services must not go back to the root disk if the volume has held their data, or if a seed has copied their files
# to the volume or moved those files aside.
must_stay_stopped() {
  has_served || [[ -e $STATE/$VOLUME/seeded || -e ${REQUEST[path]}.before-$VOLUME ]]
}

# Call this when the volume is not in place. It saves which services are running on the root disk, because the command
# that stops them may be killed, or its report may be lost.
record_active_services() {
  find_active_services
  # If another filesystem is mounted at the path, as during a restore, the services did not run on the root disk.
  ! is_mount_point "${REQUEST[path]}" || return 0
  ((${#ACTIVE[@]} == 0)) || save "$STATE/$VOLUME/interrupted" "$(date -u +%FT%TZ) ${ACTIVE[*]}"
}

# Stops the services and keeps them from starting, even after a reboot. If a service does not stop, this fails and
# leaves the reason in OUTPUT.
hold_services() {
  local service unit
  unit=$(systemd-escape --path "${REQUEST[path]}")
  ! has_served || save "$STATE/$VOLUME/served" yes
  record_active_services
  for service in "${SERVICES[@]}"; do
    put_unit "$service.d/ebs-reconciler-$VOLUME@$unit.conf" "[Unit]"$'\n'"AssertPathExists=$RUN/$VOLUME/is-not-mounted"
  done
  reload_units
  for service in "${SERVICES[@]}"; do
    OUTPUT=$(systemctl stop "$service" 2>&1) || (($? == 5)) || return
  done
}

# release_holds UNIT: removes this volume's holds, and any holds that other volumes left for the same mount point.
release_holds() {
  drop_units "$UNITS"/*.d/ebs-reconciler-{"$VOLUME"@*,vol-*@"$1"}.conf
  reload_units
}

# Undoes hold_services, for a volume that holds none of the services' data yet.
resume_services() {
  local service services=
  release_holds ''
  read -r _ services <<<"$(recall "$STATE/$VOLUME/interrupted")"
  for service in $services; do systemctl start "$service" || true; done
  erase "$STATE/$VOLUME/interrupted"
}

note_root_disk() {
  local when services aside
  read -r when services <<<"$(recall "$STATE/$VOLUME/interrupted")"
  [[ -z $services ]] || note RanOnRootDisk "$services had been running on the root disk until we stopped it at $when."
  [[ ! -e $STATE/$VOLUME/seeded ]] || note Seeded "The files of ${REQUEST[path]} were copied onto $VOLUME and verified."
  for aside in "${REQUEST[path]}.before-$VOLUME"*; do note FilesMovedAside "The host's own files were moved to $aside."; done
}

# When a changed mount is refused, the earlier mount stays in place. We still update which other mounts its services
# need, so that they do not keep waiting for a volume that has left since.
refresh_earlier_mount() {
  local each service others=()
  [[ ${PART:-} && ! -e $STATE/$VOLUME/disarmed ]] && load_setup "$VOLUME" && is_mounted_at "$PART" "${SETUP[path]}" || return 0
  for each in ${REQUEST[alsoNeeds]//,/ }; do
    service=$(unit_of_service "${each%:*}")
    [[ " ${SETUP[services]} " != *" $service "* ]] || others+=("$service:${each#*:}")
  done
  [[ ${others[*]} != "${SETUP[needs]}" ]] || return 0
  SETUP[needs]=${others[*]}
  write_units
  try_services
  save_setup
}

# Runs before a refusal of `mount` is reported, and says in POSTSCRIPT what became of the services.
before_refusing_mount() {
  ! is_mount_point "$PRIVATE" || umount "$PRIVATE"
  refresh_earlier_mount
  if [[ ${REQUEST[services]} ]] && ! is_in_place; then
    if ! must_stay_stopped; then
      resume_services
      find_active_services
      ((${#ACTIVE[@]} == 0)) || POSTSCRIPT+=" ${ACTIVE[*]} is left running on the root disk, as this volume has never been mounted."
    elif hold_services; then
      POSTSCRIPT+=" ${SERVICES[*]} is stopped, and cannot start until the volume is mounted."
    else
      POSTSCRIPT+=" A service did not stop, and may be writing to the root disk: ${OUTPUT:0:200}"
    fi
  fi
  note_root_disk
}
