# shellcheck shell=bash
# The stages of the end-to-end suite, for ./run and .ci/run. Source it from the project's root.

# shellcheck source=tests/e2e/parts.sh
source tests/e2e/parts.sh
shopt -s extglob
export PYTHONDONTWRITEBYTECODE=1
nodevet=target/release/nodevet

apt_install() {
  dpkg --status "$@" >/dev/null 2>&1 && return
  apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qqy --no-install-recommends "$@"
}

install_packages() {
  part apt apt_install ansible-core curl jq libfaketime lintian openssl prometheus prometheus-alertmanager \
    python3-venv qemu-user rpm rpmlint xz-utils
}

build_release() { part release-build cargo build --release --locked; }

build_lab() {
  part lab-build tests/e2e/lab/lab build
  if passed lab-build; then part machine-build tests/e2e/lab/vm build; fi
}

# try NAME SCRIPT [ARGUMENT...]
try() { part "$1" "tests/e2e/$2" --nodevet "$nodevet" "${@:3}"; }

# try_cases KIND [ARGUMENT...]
try_cases() { try "$1-cases" cases/run --kind "$@" tests/e2e/cases/!(nodes).toml; }

# What needs no lab, and so can run while that is being built.
try_offline() {
  passed apt release-build || exit
  try_cases offline
  part kill-writer tests/e2e/kill-writer "$nodevet" 20
  try offline-packages packages/run offline
}

try_forecast_then_machine() {
  try restarts differential/restarts.py
  try reboots differential/reboots.py
  try health differential/health.py --batch 2 --jobs 1
  passed machine-build || return 0
  try_cases machine --jobs 1
  try boots differential/boots.py --every 4 --jobs 1
}

try_in_lab() {
  # The cases hold nodevet to deadlines, so nothing else runs beside them.
  wait_for_parts
  passed lab-build || exit
  try_cases lab --slowest 10

  meanwhile try_forecast_then_machine
  try monitoring monitoring/run
  try containerd differential/containerd.py --every 8
  try lab-packages packages/run lab
  try many-nodes cluster/run many
}
