# The `sample` operation. It takes no lock, so that a long check or copy of one volume hides no other filling up.

op_sample() {
  local each
  for each in ${REQUEST[volumes]//,/ }; do
    VOLUME=${each%:*}
    if is_late; then
      answer_refusal StaleCommand 'The command arrived after its deadline.'
    elif look_for_disk "$VOLUME" "${each#*:}" && find_mounted_part; then
      answer_filesystem "${MOUNTS[0]}" "$MOUNTED_TYPE" || true
    fi
  done
}
