# Starts the mount in SETUP, and starts and stops its services.

stop_services() {
  local service
  for service; do
    # systemctl exits with 5 if the unit does not exist, and we count such a unit as stopped.
    OUTPUT=$(systemctl stop "$service" 2>&1) || (($? == 5)) || refuse ServiceFailed "$service did not stop: $OUTPUT"
  done
}

stop_own_services() {
  local services
  read -ra services <<<"${SETUP[services]:-}"
  stop_services "${services[@]}"
}

# Whether the guards that any of our volumes put on a service would let it start.
may_start() {
  local file key value
  for file in "$UNITS/$1.d"/ebs-reconciler-*.conf; do
    while IFS='=' read -r key value; do
      case $key in
        AssertPathIsMountPoint) is_mount_point "$value" || return ;;
        AssertPathExists) [[ -e $value ]] || return ;;
      esac
    done <"$file"
  done
}

journal_of() {
  local lines
  lines=$(journalctl -q -b -o cat -n 8 -u "$1" 2>&1) || true
  ((${#lines} <= 700)) || lines=${lines: -700}
  echo "Its journal ends: ${lines//$'\n'/ | }"
}

# Starts each service that its guards allow, and collects the errors in FAILURES, so that one failure does not hold up
# the other services. Starting a service that is already running has no effect.
try_services() {
  local service
  FAILURES=
  for service in ${SETUP[services]}; do
    may_start "$service" || continue
    systemctl reset-failed "$service" 2>/dev/null || true
    OUTPUT=$(systemctl start "$service" 2>&1) || FAILURES+="$service did not start: ${OUTPUT%%$'\n'*} $(journal_of "$service") "
  done
}

start_services() {
  try_services
  [[ -z $FAILURES ]] || refuse ServiceFailed "${FAILURES% }"
}

start_mount() {
  local unit=${SETUP[unit]}.mount
  if ! is_mounted_at "$PART" "${SETUP[path]}"; then
    systemctl reset-failed "$unit" 2>/dev/null || true
    OUTPUT=$(systemctl start "$unit" 2>&1) || OUTPUT+=" $(journalctl -q -o cat -n 4 -u "$unit" || true)"
    is_mounted_at "$PART" "${SETUP[path]}" || refuse MountFailed "$VOLUME does not mount at ${SETUP[path]}: $OUTPUT"
  fi
  # We make the filesystem writable only if a cutover made it read-only. A filesystem that went read-only after an error
  # must stay read-only.
  if [[ -e $RUN/$VOLUME/frozen ]]; then
    [[ ,${SETUP[options]}, == *,ro,* ]] || must MountFailed "${SETUP[path]} stays read-only" mount -o remount,rw "${SETUP[path]}"
    rm "$RUN/$VOLUME/frozen"
  fi
}
