# `existingFiles: Seed`: the files that the host has at the mount point are copied onto a new filesystem, and moved aside.
#
# We keep the state of a seed on the volume, so that the state outlives the host. The filesystem has the label
# $UNFINISHED until the seed is over. We copy into the directory $COPYING, which the next attempt discards. Renaming
# that directory to $VERIFIED commits the seed. After that, any attempt, on any host, only moves the entries of
# $VERIFIED up to the filesystem's root. We do not touch the host's files until the seed is committed.

has_files() {
  [[ -d $1 && $(find "$1" -mindepth 1 -print -quit) ]]
}

wants_seed() {
  [[ ${REQUEST[existingFiles]} == Seed ]] && ! is_mount_point "${REQUEST[path]}" && has_files "${REQUEST[path]}"
}

# Prints one checksum of the names, types, modes, owners, times, link targets and contents in a directory tree.
sum_of_tree() {
  (cd "$1" && {
    find . -mindepth 1 -printf '%P %y %m %U %G %T@ %l\0' | sort -z && find . -type f -print0 | sort -z | xargs -0r b2sum
  } | b2sum)
}

# A writer that is not among the services would go on writing to the files that we move aside.
has_no_writers() {
  local writers
  writers=$(find /proc/[0-9]*/fd -maxdepth 1 -lname "${REQUEST[path]}/*" -perm -200 2>/dev/null) || true
  [[ $writers ]] || return 0
  echo "${REQUEST[path]} is open for writing by $(name_processes <<<"$writers"). Stop that, or list its service."
  return 1
}

# If the services go back to the root disk after a failed seed, every new attempt would stop them again. So in that case
# we save the failure, and stop_writers repeats it for 30 minutes without stopping them.
fail_seed() {
  local failure=$RUN/$VOLUME/seed-failure
  ! must_stay_stopped || refuse SeedFailed "$1"
  echo "${1:0:600} The host waits 30 minutes before it stops the services again." >"$failure"
  refuse SeedFailed "$(<"$failure")"
}

stop_writers() {
  local failure=$RUN/$VOLUME/seed-failure
  [[ ! -e $failure || -z $(find "$failure" -mmin -30) ]] || refuse SeedFailed "$(<"$failure")"
  hold_services || fail_seed "A service did not stop: $OUTPUT"
  patiently has_no_writers || fail_seed "$OUTPUT"
}

# Expects the new filesystem to be mounted at $PRIVATE.
copy_seed() {
  local path=${REQUEST[path]} bytes original copy
  need cp b2sum
  # R21: we check that the files fit before we stop the services. We ignore du's errors, because files can vanish while
  # the services run.
  read -r bytes _ <<<"$(du -sxB1 "$path" 2>/dev/null || true)"
  measure "$PRIVATE"
  # The volume may have been enlarged since an earlier attempt made the filesystem, and `grow` waits for a mount.
  if ((bytes >= AVAILABLE_BYTES)) && find_mounts "$PART"; then
    grow_filesystem
    measure "$PRIVATE"
  fi
  ((bytes < AVAILABLE_BYTES)) ||
    refuse SeedFailed "$path holds $((bytes / MIB)) MiB, and $VOLUME has room for $((AVAILABLE_BYTES / MIB)) MiB. Give it a larger size."
  stop_writers
  OUTPUT=$(cp -aT --preserve=xattr "$path" "$PRIVATE/$COPYING" 2>&1) || fail_seed "Cannot copy $path: $OUTPUT"
  # Mounting the volume again empties its page cache, so that we verify what the disk really holds.
  umount "$PRIVATE"
  mount_privately MountFailed
  if ! original=$(sum_of_tree "$path") || ! copy=$(sum_of_tree "$PRIVATE/$COPYING") || [[ $original != "$copy" ]]; then
    fail_seed "The copy of $path differs from the original. If something else writes there, list its service."
  fi
  save "$STATE/$VOLUME/seeded" yes
  mv -T "$PRIVATE/$COPYING" "$PRIVATE/$VERIFIED"
  sync -f "$PRIVATE"
}

seed_filesystem() {
  # Anything in the filesystem's root other than $COPYING is a committed seed, or was put there by a person. Either way
  # it is data, so we do not seed over it.
  if [[ -z $(find "$PRIVATE" -mindepth 1 -maxdepth 1 ! -name "$COPYING" -print -quit) ]]; then
    erase "$STATE/$VOLUME/seeded"
    rm -rf "${PRIVATE:?}/$COPYING"
    # XFS frees the space of deleted files in the background, so we sync before we measure the free space.
    sync -f "$PRIVATE"
    if wants_seed; then copy_seed; fi
  fi
  [[ -d $PRIVATE/$VERIFIED ]] || return 0
  find "$PRIVATE/$VERIFIED" -mindepth 1 -maxdepth 1 -exec mv -t "$PRIVATE" {} +
  # The directory is empty now, so this gives the root the mount point's owner, mode and ACLs.
  cp -aT "$PRIVATE/$VERIFIED" "$PRIVATE"
  rmdir "$PRIVATE/$VERIFIED"
}

# We move the directory with a single rename, so the files are either all in the old place or all in the new place.
move_files_aside() {
  local path=${REQUEST[path]} aside count=1
  aside=$path.before-$VOLUME
  wants_seed || return 0
  stop_writers
  while [[ -e $aside || -L $aside ]]; do aside=$path.before-$VOLUME.$((++count)); done
  OUTPUT=$(mv -T "$path" "$aside" 2>&1) || fail_seed "Cannot move $path aside: $OUTPUT"
  sync "${path%/*}/"
}
