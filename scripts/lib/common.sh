# shellcheck shell=bash
# Sourced by the scripts beside this folder: where things are, and how to build.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)

# Root's home is closed to the account that the test servers run under, so root's downloads go elsewhere.
root_cache=/var/cache/tailrace
if [[ -z ${TAILRACE_CACHE:-} ]]; then
  if ((EUID == 0)); then
    TAILRACE_CACHE=$root_cache
  else
    TAILRACE_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/tailrace
  fi
fi
export TAILRACE_CACHE
# shellcheck disable=SC2034 # For the scripts that source this.
venv=$TAILRACE_CACHE/venv
# The cache's folder for librdkafka, where the system's is too old. The version is exact, because the library must link
# against the system's OpenSSL 3.0, and a later build may not.
# shellcheck disable=SC2034 # For scripts/setup and cmake/librdkafka.cmake.
librdkafka='librdkafka-2.14.1'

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

# Whether there is a real MySQL, on PATH or in the cache. MariaDB also goes by the name mysqld.
has_mysql() {
  [[ -f $TAILRACE_CACHE/mysql-8.4/.complete ]] && return
  local banner
  banner=$(PATH=$PATH:/usr/sbin mysqld --version 2>/dev/null) && [[ $banner != *MariaDB* ]]
}

# Prints the option of scripts/setup that installs a source, or fails if there is no such source.
setup_option_for() {
  case $1 in
    postgres | mysql | mariadb) echo "--$1" ;;
    postgres-1[3-8]) echo --postgres-versions ;;
    mysql-nogtid) echo --mysql ;;
    mysql-8.[04] | mysql-9) echo --mysql-versions ;;
    *) return 1 ;;
  esac
}

# The same for the --source among these arguments, or for PostgreSQL if there is none.
setup_option_among() {
  local database=postgres previous='' argument
  for argument in "$@"; do
    [[ $previous == --source || $argument == --source=* ]] && database=${argument#--source=}
    previous=$argument
  done
  setup_option_for "$database" || fail "unknown source $database"
}

# configure FOLDER [OPTION...]. A folder that is configured already keeps its generator.
configure() {
  local folder=$1 generator=(-G Ninja)
  shift
  [[ -f $folder/CMakeCache.txt ]] && generator=()
  quietly cmake -S "$root" -B "$folder" "${generator[@]}" "$@"
}

# Builds the program, and any other targets that are given, unless TAILRACE_BIN names one.
# shellcheck disable=SC2120 # Most callers want the program alone.
build_program() {
  [[ -n ${TAILRACE_BIN:-} ]] && return
  step "Building tailrace"
  configure "$root/build"
  cmake --build "$root/build" --parallel "$(nproc)" --target tailrace "$@" >&2
}

# configure_sanitized address|thread: configures build-address or build-thread.
configure_sanitized() {
  configure "$root/build-$1" -DCMAKE_CXX_COMPILER=clang++-19 -DTAILRACE_SANITIZE="$1"
}
