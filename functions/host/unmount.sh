# The `unmount` operation. If the volume has already left the host, we still stop its services and remove its units.

op_unmount() {
  local part parts=()
  if look_for_disk "$VOLUME" "${REQUEST[device]}"; then
    list_parts
    parts=("${PARTS[@]}" "$DISK")
  fi
  for part in "${parts[@]}"; do
    ! is_mounted_at "$part" / || refuse UnsupportedLayout "$VOLUME is the root volume, which cannot be unmounted."
  done
  if [[ $(recall "$MIGRATION/stage") == verified ]]; then
    if ((${#parts[@]})) && find_mounted_part; then refuse_if_thawed; fi
    save "$STATE/$VOLUME/successor" "$(<"$MIGRATION/successor")"
  fi

  ! load_setup "$VOLUME" || lock_path "${SETUP[path]}"
  # While we waited for the lock, another volume's mount may have taken over the path and its services. So we load the
  # setup again.
  load_setup "$VOLUME" || true
  end_migration
  stop_own_services
  for part in "${parts[@]}"; do unmount_everywhere "$part"; done

  if [[ -e $STATE/$VOLUME/successor ]] && load_setup "$VOLUME"; then
    # The guards stay until the replacement is mounted. Otherwise, a reboot in between would start the services on an
    # empty directory.
    remove_boot_units
  else
    forget "$VOLUME"
  fi
  erase "$STATE/$VOLUME"/formatted-* "$RUN/$VOLUME"/{frozen,in-service}
  erase "$STATE/$VOLUME"/{interrupted,seeded,served} "$RUN/$VOLUME/seed-failure"
  write_ordinals
  release_holds ''
  answer '"ok":true'
}
