# What the host remembers about a volume. Files in $STATE/VOLUME survive a reboot, and files in $RUN/VOLUME do not.

recall() {
  [[ ! -e $1 ]] || echo "$(<"$1")"
}

# save FILE TEXT: writes the file atomically, and returns only once the file is on disk.
save() {
  [[ ! -e $1 || $(<"$1") != "$2" ]] || return 0
  [[ -d ${1%/*} ]] || mkdir -p "${1%/*}" || return
  echo "$2" >"$1.new" && sync "$1.new" && mv "$1.new" "$1" && sync "${1%/*}"
}

# Removes files and syncs their directories, because a marker that came back after a power cut could permit a format.
erase() {
  local file
  for file; do
    if [[ -e $file || -L $file ]]; then
      rm -r -- "$file"
      sync "${file%/*}"
    fi
  done
}

# Loads the mount that we last set up for a volume into SETUP. Fails if there is none.
load_setup() {
  local key value
  SETUP=()
  [[ -e $STATE/$1/setup ]] || return
  while IFS='=' read -r key value; do SETUP["$key"]=$value; done <"$STATE/$1/setup"
}

save_setup() {
  local key text=
  for key in path unit what uuid type options services needs member; do text+=$key=${SETUP[$key]}$'\n'; done
  save "$STATE/$VOLUME/setup" "${text%$'\n'}"
}

# Writes one file, with the host's ordinal, for each set that has a mount on this host. We derive the files from all the
# saved setups, so that the volumes of one set cannot disagree.
write_ordinals() {
  local descriptor file line
  local -A ordinals=()
  exec {descriptor}>"$RUN/ordinals.lock"
  flock "$descriptor"
  # This volume's setup comes last and wins, because a volume that was detached by force leaves its old setup behind.
  for file in "$STATE"/*/setup "$STATE/$VOLUME"/setu[p]; do
    while read -r line; do
      if [[ $line =~ ^member=(.+):(.+)$ ]]; then ordinals[${BASH_REMATCH[1]}]=${BASH_REMATCH[2]}; fi
    done <"$file" || true
  done
  for file in "$ORDINALS"/*; do
    [[ ${ordinals[${file##*/}]:-} ]] || erase "$file"
  done
  for file in "${!ordinals[@]}"; do save "$ORDINALS/$file" "${ordinals[$file]}"; done
  exec {descriptor}>&-
}
