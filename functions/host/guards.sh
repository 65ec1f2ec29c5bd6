# A guard is a systemd drop-in that keeps a service from starting while its volume is not mounted. This file handles
# stray guards, which a volume leaves behind when it goes without our unmount: when it is pulled, detached by force, or
# detached from a stopped host.

# Sets STRAYS to the guards on the services of REQUEST whose mounts are gone, and which REQUEST does not need. The keys
# are SERVICE:PATH, and the values are the guards' files.
find_stray_guards() {
  local services needs file other service guard
  declare -gA STRAYS=()
  setup_from_request
  services=${SETUP[services]} needs=${SETUP[needs]}
  for file in "$STATE"/*/setup; do
    other=${file%/*} other=${other##*/}
    if [[ $other == "$VOLUME" ]] || ! load_setup "$other" || [[ ${SETUP[path]} == "${REQUEST[path]}" ]]; then continue; fi
    if [[ -e ${SETUP[what]} ]] && is_mount_point "${SETUP[path]}"; then continue; fi
    for service in $services; do
      guard=$UNITS/$service.d/ebs-reconciler-${SETUP[unit]}.conf
      if [[ -e $guard && " $needs " != *" $service:${SETUP[path]} "* ]]; then STRAYS[$service:${SETUP[path]}]=$guard; fi
    done
  done
}

# Removes a stray guard only if this volume's last setup needed that mount, and the request no longer does. Any other
# stray guard may belong to another deployment.
drop_dismissed_guards() {
  local need
  find_stray_guards
  load_setup "$VOLUME" || return 0
  for need in ${SETUP[needs]}; do
    if [[ ${STRAYS[$need]:-} ]]; then
      drop_units "${STRAYS[$need]}"
      unset "STRAYS[$need]"
    fi
  done
}

refuse_if_held_back() {
  local need service file path
  for need in "${!STRAYS[@]}"; do
    refuse ServiceFailed "${need%:*} also waits for ${need#*:}, whose volume has left this host. If that is not coming back, remove ${STRAYS[$need]} and run: systemctl daemon-reload"
  done
  # `ebsctl user-data` writes guards that no saved setup lists, and the manifests may have changed since it ran.
  for service in ${SETUP[services]}; do
    for file in "$UNITS/$service.d"/ebs-reconciler-*.conf; do
      path=$(sed -n '/^AssertPathIsMountPoint=/{s/.*=//p;q}' "$file")
      if [[ -z $path || " ${SETUP[needs]} " == *" $service:$path "* ]] || is_mount_point "$path"; then continue; fi
      grep -qsxF "path=$path" "$STATE"/*/setup || grep -qs '^# Written by ebs-reconciler, which' "$file" ||
        refuse ServiceFailed "$service also waits for $path, which is not mounted. If no volume is to be mounted there, remove $file and run: systemctl daemon-reload"
    done
  done
}
