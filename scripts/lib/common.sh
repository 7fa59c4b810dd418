# shellcheck shell=bash
# Sourced by the scripts beside this folder: where things are, and how to build.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# Root's home is closed to the account that the test servers run under, so root's downloads go elsewhere.
if [[ -z ${TAILRACE_CACHE:-} ]]; then
  if ((EUID == 0)); then
    TAILRACE_CACHE=/var/cache/tailrace
  else
    TAILRACE_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/tailrace
  fi
fi
export TAILRACE_CACHE
# shellcheck disable=SC2034 # For the scripts that source this.
venv=$TAILRACE_CACHE/venv

step() { printf '==> %s\n' "$*" >&2; }

fail() {
  printf 'error: %s\n' "$*" >&2
  exit 1
}

# Prints the calling script's opening comment.
usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"; }

wrong_usage() {
  printf 'error: unknown argument %s\n\n' "$1" >&2
  usage >&2
  exit 2
}

# Shows the command's output only if it fails.
quietly() {
  local output
  if ! output=$("$@" 2>&1); then
    printf '%s\n' "$output" >&2
    fail "$1 failed"
  fi
}

# configure FOLDER [OPTION...]. A folder that is configured already keeps its generator.
configure() {
  local folder=$1 generator=(-G Ninja)
  shift
  [[ -f $folder/CMakeCache.txt ]] && generator=()
  quietly cmake -S "$root" -B "$folder" "${generator[@]}" "$@"
}

# Builds the program alone, unless TAILRACE_BIN names one.
build_program() {
  [[ -n ${TAILRACE_BIN:-} ]] && return
  step "Building tailrace"
  configure "$root/build"
  cmake --build "$root/build" --parallel "$(nproc)" --target tailrace >&2
}
