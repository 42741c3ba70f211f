# shellcheck shell=bash
# Sourced by ./dev, after packages.sh: checks the versions of GCC, CMake and Node.js, and installs
# them on request. Debian 12 packages only older versions.

GCC_VERSION=16
CMAKE_VERSION=4.4
NODE_VERSION=26
TOOLCHAIN=$CACHE/toolchain
MICROMAMBA_MANUAL=https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html

export CXX=${CXX:-g++}
[[ ! -d $TOOLCHAIN/bin ]] || export PATH=$TOOLCHAIN/bin:$PATH

# check_version PRODUCT MINIMUM_VERSION PROGRAM VERSION_FLAG
# Prints an error and returns 1 unless PROGRAM reports MINIMUM_VERSION or newer.
check_version() {
  local product=$1 minimum=$2 program=$3 version_flag=$4 path problem
  if ! path=$(command -v "$program"); then
    problem="$program is not on PATH"
  elif ! [[ $("$path" "$version_flag" 2>/dev/null) =~ [0-9]+(\.[0-9]+)+ ]]; then
    problem="\`$path $version_flag\` prints no version"
  elif ! printf '%s\n' "$minimum" "${BASH_REMATCH[0]}" | sort --version-sort --check=quiet; then
    problem="$path is version ${BASH_REMATCH[0]}"
  else
    return 0
  fi
  echo "error: Berth requires $product $minimum or newer, but $problem" >&2
  return 1
}

exit_with_toolchain_hint() {
  cat >&2 <<HINT
Run \`./dev toolchain\` to install GCC $GCC_VERSION, CMake $CMAKE_VERSION and Node.js $NODE_VERSION from conda-forge into $TOOLCHAIN.
It needs micromamba ($MICROMAMBA_MANUAL), mamba or conda.
Or put your own tools first on PATH. The variable CXX, if it is set, selects the compiler.
HINT
  exit 1
}

require_build_tools() {
  local status=0
  check_version GCC "$GCC_VERSION" "$CXX" -dumpfullversion || status=1
  check_version CMake "$CMAKE_VERSION" cmake --version || status=1
  ((status == 0)) || exit_with_toolchain_hint
}

require_node() { check_version Node.js "$NODE_VERSION" node --version || exit_with_toolchain_hint; }

install_toolchain() {
  local machine staging=$TOOLCHAIN/bin.new
  local versions="GCC $GCC_VERSION, CMake $CMAKE_VERSION and Node.js $NODE_VERSION"
  if grep -qsxF "$versions" "$TOOLCHAIN/versions"; then
    say "$TOOLCHAIN already has $versions"
    return
  fi
  machine=$(uname -m)
  need_packages conda
  rm -rf "$TOOLCHAIN"
  # GCC has a prefix of its own, because it would link the libraries that CMake and Node.js bring
  # in place of the system's.
  if ! install_from_conda "$TOOLCHAIN/gcc" "gxx_impl_linux-${machine/x86_64/64}=$GCC_VERSION" ||
    ! install_from_conda "$TOOLCHAIN/tools" "cmake=$CMAKE_VERSION" "nodejs=$NODE_VERSION"; then
    die "cannot install from conda-forge; that requires micromamba, mamba or conda on PATH." \
      "micromamba is a single file: see $MICROMAMBA_MANUAL"
  fi
  # conda-forge's specs file would add this prefix to the RPATH of every packaged program.
  sed -i 's/%{!static:-rpath [^}]*}//' "$TOOLCHAIN"/gcc/lib/gcc/*/*/specs
  mkdir "$staging"
  # --sysroot=/ selects the system's headers and libraries.
  printf '#!/usr/bin/env bash\nexec %q --sysroot=/ "$@"\n' \
    "$TOOLCHAIN/gcc/bin/$machine-conda-linux-gnu-g++" >"$staging/g++"
  chmod +x "$staging/g++"
  ln -s "$TOOLCHAIN"/tools/bin/{cmake,cpack,ctest,node,npm} "$staging"
  mv "$staging" "$TOOLCHAIN/bin"
  echo "$versions" >"$TOOLCHAIN/versions"
  say "./dev now uses the programs in $TOOLCHAIN/bin; add it to PATH to run them yourself"
}
