# Checks the mount's owner and services, which a host that is still booting may not have yet.

# Sets OWNER to UID:GID, by running chown with the names on a scratch file. If the owner names no group, we use the
# user's login group, if the user has one.
look_up_owner() {
  local trial=$RUN/$VOLUME/owner owner=${REQUEST[owner]:-0:0}
  : >"$trial"
  chown 0:0 "$trial"
  chown -- "$owner:" "$trial" 2>/dev/null || OUTPUT=$(chown -- "$owner" "$trial" 2>&1) || return
  OWNER=$(stat -c %u:%g "$trial")
}

# await_setup WHAT: refuses with HostSetupPending until the deadline for the host's own setup. After that, it returns.
await_setup() {
  (($(date +%s) * 1000 >= 10#${REQUEST[setupDeadline]:-0})) ||
    refuse HostSetupPending "$1 We wait for the host's setup until $(date -ud "@$((10#${REQUEST[setupDeadline]} / 1000))" +%FT%TZ)."
}

resolve_owner() {
  ! look_up_owner || return 0
  await_setup "The host does not know the owner ${REQUEST[owner]} yet."
  refuse MountFailed "The host does not know the owner ${REQUEST[owner]}. Create that account there, or change mount.owner: $OUTPUT"
}

# A seed must copy all of the package's files, so it waits until the package is installed. Without a seed we mount at
# once, and the package then installs onto the volume.
await_package() {
  local service
  [[ ${REQUEST[existingFiles]} == Seed ]] && ! is_in_place || return 0
  look_up_owner || await_setup "The host does not know the owner ${REQUEST[owner]} yet."
  for service in ${REQUEST[services]//,/ }; do
    [[ $(systemctl show -p LoadState "$(unit_of_service "$service")") != *=not-found ]] ||
      await_setup "The host has no service $service yet."
  done
  [[ ! -e /run/cloud-init/status.json || -e /run/cloud-init/result.json ]] || await_setup 'cloud-init is still running.'
}

# Sets MISOWNED to a message if the files belong to an account other than root and the owner, as when two images number
# their users differently. We check one level down too, because programs often keep their data in a subdirectory of a
# mount point that belongs to root.
find_misowned_files() {
  local path=${SETUP[path]} found mend
  MISOWNED=
  [[ ${REQUEST[owner]} ]] && look_up_owner || return 0
  found=$(find "$path" -maxdepth 1 ! -uid 0 -printf %U:%G -quit)
  [[ $found && ${found%:*} != "${OWNER%:*}" ]] || return 0
  mend="chown -hR --from=${found%:*} ${OWNER%:*} $path"
  [[ ${found#*:} == @(0|"${OWNER#*:}") ]] || mend+=" && chown -hR --from=:${found#*:} :${OWNER#*:} $path"
  MISOWNED="The files in $path belong to uid ${found%:*}, but ${REQUEST[owner]%:*} is uid ${OWNER%:*} on this host. To hand them over, run \`$mend\` there."
}
