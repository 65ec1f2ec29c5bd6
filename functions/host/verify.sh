# Copies and verifies in rounds, so that the last round, which runs with the services stopped, reads only what changed.
#
# A listing has the inode, ctime, size and path of each regular file. No program can set a ctime, and the inode reveals
# a file that came to its path because a directory was renamed. So a file whose line is the same in two listings did not
# change. After a round, `trusted` lists the source and `target.trusted` lists the replacement, as they were when we
# found them equal.

list_files() {
  # Files can vanish during find while the services run. A file that find misses counts as changed in the next round.
  { find "$1" -xdev -type f -printf '%i %C@ %s ./%P\0' || [[ ${2:-live} == live ]]; } | sort -z
}

paths() {
  cut -z -d' ' -f4- | sort -zu
}

# Names the first few paths on its input.
examples() {
  sed -zn '1,3p' | tr '\0' ' '
}

mirror() {
  rsync -aHAXSx --numeric-ids --delete --modify-window=-1 "$@" "${SETUP[path]}/" "$TARGET/"
}

sums() {
  (cd "$1" && xargs -0r b2sum -z -- <"$MIGRATION/unverified")
}

refuse_if_successor_changed() {
  local changed
  changed=$(list_files "$TARGET" whole | comm -z -3 "$MIGRATION/target.trusted" - | paths | examples)
  [[ -z $changed ]] || refuse VerifyFailed "Something changed files on the new volume after they were verified: $changed"
}

# rsync compares only size and mtime, so it would skip a file that changed but kept both. We therefore remove outdated
# files from the replacement first, which also frees their space.
remove_outdated() {
  comm -z -12 trusted.before source | paths | comm -z -23 - different >same
  # The names come from the replacement's own listing, so no name can lead out of that volume through a symbolic link.
  list_files "$TARGET" whole | paths | comm -z -23 - same | (cd "$TARGET" && xargs -0r rm -f --)
}

# Leaves the paths whose contents differ, or that either side could not read, in `different`.
compare_contents() {
  comm -z -13 target.trusted target | paths >touched
  paths <source | comm -z -23 - same | sort -zu - touched >unverified
  sums "${SETUP[path]}" >source.sums &
  sums "$TARGET" >target.sums || true
  wait $! || true
  sort -z -o source.sums source.sums
  sort -z target.sums | comm -z -12 source.sums - | cut -z -c131- | sort -z | comm -z -23 unverified - >different.new
  mv different.new different
}

# copy_round live|frozen
copy_round() {
  local status=0 bad
  cd "$MIGRATION" || return
  touch target.trusted different
  if [[ -e trusted ]]; then cp trusted trusted.before; else : >trusted.before; fi
  list_files "${SETUP[path]}" "$1" >source
  if [[ $1 == live ]]; then
    # A write may leave the ctime unchanged: if it comes in the same clock tick as the previous write, or if it goes
    # through a mapped page that has not been flushed since. After this sleep and sync, every write either is in what we
    # read or shows in the next listing.
    sleep 1
    sync -f "${SETUP[path]}"
  fi
  remove_outdated

  OUTPUT=$(mirror --quiet 2>&1) || status=$?
  [[ $OUTPUT != *'No space left on device'* ]] || refuse DoesNotFit "The new volume filled up: $OUTPUT"
  # rsync exits with 23 or 24 when single files fail or vanish, which is normal while the services run.
  [[ $status == 0 || $1$status == live2[34] ]] || refuse CopyFailed "rsync failed with $status: $OUTPUT"

  [[ $1 == live ]] || save "$MIGRATION/stage" verifying
  # Mounting the replacement again empties its page cache, so that we verify what the disk really holds.
  unmount_successor
  mount_successor
  list_files "$TARGET" whole >target
  compare_contents

  if [[ $1 == live ]]; then
    bad=$(list_files "${SETUP[path]}" | comm -z -12 source - | paths | comm -z -12 different - | examples)
  else
    bad=$(examples <different)
  fi
  [[ -z $bad ]] || refuse VerifyFailed "The copy differs from the original in: $bad $OUTPUT"
  mv target target.trusted
  mv source trusted
}

# A dry run lists every difference of kind, owner, mode, time, link, extended attribute and ACL.
verify_metadata() {
  must VerifyFailed 'Cannot compare the copy with the original' mirror --dry-run --itemize-changes
  [[ -z $OUTPUT ]] || refuse VerifyFailed "The copy differs from the original in: $OUTPUT"
}
