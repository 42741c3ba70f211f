# shellcheck shell=bash
# Sourced by ./dev: the checks that take too long for CI. docs/promises.md describes each.

LONG_PARTS=(simulation mutants soak fuzz sanitizers upgrade debian)
# The latest release, from which `long_upgrade` upgrades.
RELEASED_COMMIT=cbe7876
FUZZ_TARGETS=(quantity selector duration manifest kubeconfig config webhook agent hub)
# Under TSan, the tests that keep the hub's and the agent's other threads busy.
THREADED_TESTS=(integration/e2e/test_{api,backup,kubeconfigs,outages,certificates}.py)

build_preset() {
  need_packages clang
  cmake --fresh --preset "$1" --log-level=WARNING >/dev/null
  cmake --build --preset "$1" --parallel "$(nproc)" "${@:2}"
}

long_simulation() {
  configure
  cmake --build build --parallel "$(nproc)" --target simulation
  (($# > 0)) || set -- --seeds 10000
  build/tests/simulation --processes "$(nproc)" "$@"
}

long_mutants() { "$PYTHON" -m integration.mutants "$@"; }

long_soak() {
  build_programs
  need_kubernetes
  "$PYTHON" -m integration.soak "$@"
}

# long_fuzz [SECONDS [TARGET...]]
long_fuzz() {
  local seconds=${1-300} target found
  (($# > 1)) || set -- "$seconds" "${FUZZ_TARGETS[@]}"
  shift
  build_preset sanitize --target fuzzer
  for target; do
    found=build-sanitize/corpus/$target
    mkdir -p "$found"
    say "fuzzing $target"
    BERTH_FUZZ_TARGET=$target build-sanitize/tests/fuzzer -max_total_time="$seconds" -timeout=10 \
      -verbosity=0 -print_final_stats=1 -artifact_prefix="build-sanitize/$target-" \
      "$found" "integration/fuzz/corpus/$target"
  done
}

# A finding ends its process, and goes to a file, as a test may expect that process to end anyway.
long_sanitizers() {
  local findings=$PWD/build-sanitize/findings
  need_kubernetes
  need_prometheus
  need_helm
  build_preset sanitize
  build_preset threads --target berth-hub berth-agent berthctl
  rm -rf "$findings"
  mkdir "$findings"
  export {A,UB,T}SAN_OPTIONS="halt_on_error=1:log_path=$findings/report"
  ctest --test-dir build-sanitize --output-on-failure --parallel "$(nproc)"
  # Those left out run the programs in a confinement, or build their own.
  BERTH_BIN=build-sanitize/bin "$PYTHON" -m pytest --numprocesses=2 --dist=loadfile \
    --ignore=integration/e2e/test_{charts,take_over,packages,demo,tooling}.py "$@"
  BERTH_BIN=build-threads/bin "$PYTHON" -m pytest "${THREADED_TESTS[@]}"
  rmdir "$findings" || die "the sanitizers have left reports in $findings"
}

# build_release DIRECTORY
# Builds RELEASED_COMMIT in DIRECTORY, with the compiler and libraries of that release.
build_release() {
  local directory=$1
  git cat-file -e "$RELEASED_COMMIT^{commit}" 2>/dev/null ||
    die "this clone lacks the released commit $RELEASED_COMMIT; run: git fetch --unshallow"
  need_packages release
  say "building the released commit $RELEASED_COMMIT in $directory"
  mkdir -p "$directory"
  git archive "$RELEASED_COMMIT" | tar --extract --directory "$directory"
  CXX=g++-12 cmake -S "$directory" --preset default --log-level=ERROR -Wno-deprecated -Wno-author
  cmake --build "$directory/build" --parallel "$(nproc)" --target berth-hub berth-agent berthctl
}

long_upgrade() {
  local release_directory=$PWD/build/release-$RELEASED_COMMIT
  build_programs
  build_release "$release_directory"
  need_kubernetes
  BERTH_RELEASED_BIN=$release_directory/build/bin \
    "$PYTHON" -m pytest -m long integration/e2e/test_upgrade.py "$@"
}

long_debian() {
  need_packages debian
  build_programs
  need_kubernetes
  need_helm
  "$PYTHON" -m pytest -m long integration/e2e/test_packages.py "$@"
}

long_run() {
  local part=${1-all}
  if [[ $part == all ]]; then
    for part in "${LONG_PARTS[@]}"; do "long_$part"; done
  elif [[ " ${LONG_PARTS[*]} " == *" $part "* ]]; then
    "long_$part" "${@:2}"
  else
    die "./dev long has no part \"$part\"; its parts are: ${LONG_PARTS[*]}"
  fi
}
