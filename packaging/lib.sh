# shellcheck shell=bash
# What the scripts that build and test the packages share.

cache=${NODEVET_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/nodevet-packaging}

die() {
  echo "${0##*/}: $*" >&2
  exit 2
}

# Prints the comment at the top of the running script.
usage() {
  sed -n '2,/^set /s/^# \?//p' "$0" >&2
  exit 2
}

# need COMMAND:PACKAGE...: stops, naming all that is missing.
need() {
  local tool missing=()
  for tool in "$@"; do
    command -v "${tool%:*}" >/dev/null || missing+=("${tool%:*} (package ${tool#*:})")
  done
  ((${#missing[@]} == 0)) || die "$(printf '\n  %s' "${missing[@]}" | sed '1s/^/please install:/')"
}

# conda_environment NAME PACKAGE...: installs from conda-forge into $cache/NAME, unless it is there.
conda_environment() {
  ! grep -sqxF "$*" "$cache/$1/installed" || return 0
  need micromamba:micromamba
  echo "Installing ${*:2} in $cache/$1" >&2
  rm -rf "${cache:?}/$1"
  micromamba create -qy -p "$cache/$1" -c conda-forge "${@:2}"
  echo "$*" >"$cache/$1/installed"
}

# python_environment NAME PACKAGE...: the same from PyPI.
python_environment() {
  ! grep -sqxF "$*" "$cache/$1/installed" || return 0
  echo "Installing ${*:2} in $cache/$1" >&2
  python3 -m venv "$cache/$1"
  "$cache/$1/bin/pip" install --quiet "${@:2}"
  echo "$*" >"$cache/$1/installed"
}

# newest_glibc BINARY: the oldest glibc that has all of its symbols.
newest_glibc() { readelf --version-info "$1" | grep -oP 'Name: GLIBC_\K[0-9.]+' | sort -V | tail -1; }

# same_tar ARGUMENT...: an archive that depends on nothing but the files and SOURCE_DATE_EPOCH.
same_tar() {
  tar -c --format=gnu --sort=name --owner=0 --group=0 --numeric-owner --mtime="@${SOURCE_DATE_EPOCH:-0}" "$@"
}

# helm ARGUMENT...: installs it at its first use.
helm() {
  conda_environment helm kubernetes-helm=4.2.0
  "$cache/helm/bin/helm" "$@"
}
