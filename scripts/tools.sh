# shellcheck shell=bash
# Sourced by ./dev, after packages.sh: the tools that are unpacked into the cache, and not installed.

SCRIPT_LINTERS=(typescript@7.1.2 @biomejs/biome@2.6.13)

# Installing Debian's package would start a server that listens on every address.
need_prometheus() {
  ! { command -v prometheus && command -v promtool; } >/dev/null || return 0
  local folder=$CACHE/prometheus
  if [[ ! -e $folder/complete ]]; then
    is_debian_12 || die "put prometheus and promtool on PATH"
    say "unpacking Debian's prometheus into $folder"
    rm -rf "$folder"
    mkdir -p "$folder"
    apt-cache show prometheus >/dev/null 2>&1 || apt_as_root update
    (cd "$folder" && apt-get -qq download prometheus && dpkg-deb --extract ./*.deb .)
    touch "$folder/complete"
  fi
  export PATH=$PATH:$folder/usr/bin
}

# For the dashboard's JavaScript. Only the linters need Node.js.
need_script_linters() {
  local folder=$CACHE/script-linters
  if [[ $(cat "$folder/complete" 2>/dev/null) != "${SCRIPT_LINTERS[*]}" ]]; then
    say "installing with npm, into $folder: ${SCRIPT_LINTERS[*]}"
    mkdir -p "$folder"
    npm install --loglevel=error --no-fund --no-audit --ignore-scripts --prefix "$folder" \
      "${SCRIPT_LINTERS[@]}" >&2
    echo "${SCRIPT_LINTERS[*]}" >"$folder/complete"
  fi
  export PATH=$folder/node_modules/.bin:$PATH
}
