# The systemd units of the mount in SETUP:
#
#   PATH.mount                                the mount, which the boot does not wait for
#   ebs-reconciler-PATH.target                asks for the mount and the services at boot
#   SERVICE.d/ebs-reconciler-PATH.conf        keeps a service from starting without its mounts
#
# The units are named after the path, not the volume, so that after a shrink the replacement takes them over.

unit_of_service() {
  if [[ $1 == *.@(service|socket|timer|path|target) ]]; then echo "$1"; else echo "$1.service"; fi
}

put_unit() {
  local text="# Written by ebs-reconciler, which overwrites any edit."$'\n'$2
  [[ $(recall "$UNITS/$1") != "$text" ]] || return 0
  : >"$RUN/$VOLUME/reload"
  save "$UNITS/$1" "$text"
}

drop_units() {
  (($#)) || return 0
  : >"$RUN/$VOLUME/reload"
  erase "$@"
}

# We reload when the marker file exists. If a script is killed between writing a unit and reloading, the marker remains,
# and the next script reloads.
reload_units() {
  [[ -e $RUN/$VOLUME/reload ]] || return 0
  systemctl daemon-reload
  rm "$RUN/$VOLUME/reload"
}

write_units() {
  local name=ebs-reconciler-${SETUP[unit]} options=nofail${SETUP[options]:+,${SETUP[options]}} gate='' service need file
  local -A needs=()
  # R14: a shrink "disarms" the mount and its services by making them require a file in /run. A reboot empties /run, so
  # they stay down until we have noticed the reboot.
  [[ ! -e $STATE/$VOLUME/disarmed ]] || gate=$'\n'AssertPathExists=$RUN/$VOLUME/in-service
  # Without nouuid, XFS refuses to mount a restored snapshot while the original volume is mounted.
  [[ ${SETUP[type]} != xfs ]] || options+=,nouuid

  for service in ${SETUP[services]}; do
    needs[$service]=$gate$'\n'RequiresMountsFor=${SETUP[path]}$'\n'AssertPathIsMountPoint=${SETUP[path]}
  done
  # RequiresMountsFor does nothing for a path that has no unit yet. The assertion covers that.
  for need in ${SETUP[needs]}; do
    needs[${need%:*}]+=$'\n'RequiresMountsFor=${need#*:}$'\n'AssertPathIsMountPoint=${need#*:}
  done
  for service in "${!needs[@]}"; do put_unit "$service.d/$name.conf" "[Unit]${needs[$service]}"; done
  for file in "$UNITS"/*.d/"$name.conf"; do
    service=${file#"$UNITS"/}
    [[ ${needs[${service%.d/*}]:-} ]] || drop_units "$file"
  done

  put_unit "${SETUP[unit]}.mount" "[Unit]
    Description=$VOLUME at ${SETUP[path]}$gate${SETUP[uuid]:+
    AssertPathExists=/dev/disk/by-uuid/${SETUP[uuid]}}
    [Mount]
    What=${SETUP[what]}
    Where=${SETUP[path]}
    Type=${SETUP[type]}
    Options=$options
    TimeoutSec=15min"
  put_unit "$name.target" "[Unit]
    Description=${SETUP[path]} and its services
    DefaultDependencies=no
    Wants=${SETUP[unit]}.mount ${SETUP[services]}"
  file=$UNITS/multi-user.target.wants/$name.target
  if [[ ! -L $file ]]; then
    mkdir -p "${file%/*}"
    ln -s "$UNITS/$name.target" "$file"
    sync "${file%/*}"
  fi
  reload_units
}

remove_boot_units() {
  local name=ebs-reconciler-${SETUP[unit]}
  drop_units "$UNITS"/{"multi-user.target.wants/$name.target","$name.target","${SETUP[unit]}.mount"}
}

remove_service_guards() {
  drop_units "$UNITS"/*.d/"ebs-reconciler-${SETUP[unit]}.conf"
}
