# shellcheck shell=bash
# Sourced by ./dev: finds the packages that are missing, and on Debian 12 installs them.

# shellcheck disable=SC2034  # For the scripts that source this one.
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/berth

say() { echo "==> $*" >&2; }

die() {
  echo "error: $*" >&2
  exit 1
}

is_debian_12() {
  local release=${BERTH_OS_RELEASE:-/etc/os-release}
  grep -qsx 'ID=debian' "$release" && grep -qsx 'VERSION_ID="12"' "$release"
}

# Debian's python3-* packages are for Debian's own Python, whatever comes first on PATH.
if is_debian_12; then PYTHON=/usr/bin/python3; else PYTHON=python3; fi

# What it is for, Debian's name for it, and how to tell that it is there.
PACKAGES="
conda   ca-certificates       optional update-ca-certificates
build   libc6-dev             header   stdio.h
build   binutils              program  strip
build   ninja-build           program  ninja
build   ccache                optional ccache
build   mold                  optional mold
build   libboost1.81-dev      header   boost/url.hpp
build   libboost-url1.81-dev  library  libboost_url.so
build   libssl-dev            header   openssl/core.h
build   libsqlite3-dev        header   sqlite3.h
build   libyaml-cpp-dev       header   yaml-cpp/yaml.h
build   rapidjson-dev         header   rapidjson/reader.h
build   liblz4-dev            header   lz4.h
build   libre2-dev            header   re2/re2.h
build   prometheus-cpp-dev    header   prometheus/text_serializer.h
build   libcli11-dev          header   CLI/CLI.hpp
build   libabsl-dev           header   absl/container/btree_set.h
build   libmimalloc-dev       library  libmimalloc.so
build   libgtest-dev          header   gtest/gtest.h
build   libbenchmark-dev      header   benchmark/benchmark.h
build   libgmock-dev          header   gmock/gmock.h
sandbox python3               module   ssl
sandbox openssl               program  openssl
sandbox curl                  program  curl
sandbox ca-certificates       optional update-ca-certificates
bench   python3-yaml          module   yaml
test    python3-yaml          module   yaml
test    python3-pytest        module   pytest
test    python3-jsonschema    module   jsonschema
test    python3-websocket     module   websocket
test    python3-pytest-xdist  module   xdist
test    python3-selenium      module   selenium
test    chromium              program  chromium
test    chromium-driver       program  chromedriver
test    bubblewrap            program  bwrap
test    git                   program  git
test    openssh-client        program  ssh-keygen
package dpkg-dev              program  dpkg-shlibdeps
package file                  program  file
release g++-12                program  g++-12
release libfmt-dev            header   fmt/core.h
release libspdlog-dev         header   spdlog/spdlog.h
debian  mmdebstrap            program  mmdebstrap
clang   clang-22              program  clang++-22
clang   libclang-rt-22-dev    header   ../lib/llvm-22/lib/clang/22/include/sanitizer/asan_interface.h
clang   llvm-22               program  llvm-symbolizer-22
lint    clang-22              program  clang++-22
lint    clang-format-22       program  clang-format-22
lint    clang-tidy-22         program  clang-tidy-22
lint    shellcheck            program  shellcheck
lint    black                 module   black
lint    python3-flake8        module   flake8
lint    python3-mypy          module   mypy
"

any_exists() {
  local path
  for path in "$@"; do [[ ! -e $path ]] || return 0; done
  return 1
}

is_present() {
  case $1 in
    program) command -v "$2" >/dev/null ;;
    optional) ! is_debian_12 || PATH=$PATH:/usr/sbin command -v "$2" >/dev/null ;;
    header) any_exists {/usr,/usr/local,"${CMAKE_PREFIX_PATH:-/usr}"}/include/"$2" ;;
    library) any_exists {/usr,/usr/local,"${CMAKE_PREFIX_PATH:-/usr}"}/lib{,64,/*-linux-*}/"$2" ;;
    module) "$PYTHON" -c "import $2" 2>/dev/null ;;
  esac
}

apt_as_root() {
  local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
  ((EUID == 0)) || apt=(sudo "${apt[@]}")
  "${apt[@]}" "$@"
}

# need_packages PURPOSE...
need_packages() {
  local purpose package probe subject missing=()
  while read -r purpose package probe subject; do
    [[ -n $purpose && " $* " == *" $purpose "* ]] || continue
    is_present "$probe" "$subject" || missing+=("$package")
  done <<<"$PACKAGES"
  ((${#missing[@]} > 0)) || return 0

  is_debian_12 ||
    die "install your system's equivalents of these Debian 12 packages: ${missing[*]}"
  ((EUID == 0)) || command -v sudo >/dev/null ||
    die "there is no sudo; as root, run: apt-get install ${missing[*]}"
  say "installing with apt: ${missing[*]}"
  apt_as_root update
  # Boost 1.81 conflicts with Debian's default Boost, and that choice is not ours to make.
  apt_as_root install --yes --no-remove --no-install-recommends "${missing[@]}" >/dev/null ||
    die "to see why, or to let apt remove what conflicts, run: sudo apt-get install ${missing[*]}"
}

# install_from_conda DIRECTORY PACKAGE...
install_from_conda() {
  local tool
  for tool in micromamba mamba conda; do
    command -v "$tool" >/dev/null || continue
    say "installing ${*:2} from conda-forge, with $tool, into $1"
    rm -rf "$1"
    "$tool" create --yes --quiet --prefix "$1" --override-channels --channel conda-forge "${@:2}" >&2 &&
      return 0
  done
  return 1
}
