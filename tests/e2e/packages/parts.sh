# shellcheck shell=bash disable=SC2154
# The parts of ./run, as seen from outside a node. What runs inside one is in node.sh.

lab=$top/tests/e2e/lab/lab
export LAB_NODE=${LAB_NODE:-packages-$$}

binary() { echo "$work"/nodevet-*-"$1"-linux/bin/nodevet; }

# boot [DEBIAN_PACKAGE...]: a node that has the packages under /lab, until the part ends.
boot() {
  trap '"$lab" down "$LAB_NODE"' EXIT
  root=$("$lab" create "$LAB_NODE")
  cp -r "$work"/{1,2} "$here/node.sh" "$top/tests/e2e/cases/prelude.sh" "$root/lab"
  if (($#)); then
    # The node has no network, so this machine downloads what it lacks.
    mkdir -p "$root/lab/debs/partial"
    apt-get install -qqy --download-only --no-install-recommends -o APT::Sandbox::User=root \
      -o Dir::State::status="$root/var/lib/dpkg/status" -o Dir::Cache::archives="$root/lab/debs" \
      -o Dir::Cache::pkgcache= "$@"
  fi
  "$lab" up "$LAB_NODE"
  (($# == 0)) || inside 'dpkg --force-unsafe-io -i /lab/debs/*.deb >/dev/null'
}

inside() { "$lab" run "$LAB_NODE" bash -c "source /lab/node.sh; $1"; }

# fails_with TEXT COMMAND...
fails_with() {
  local output status=0
  output=$("${@:2}" 2>&1) || status=$?
  echo "$output"
  ((status != 0))
  grep -qF -- "$1" <<<"$output"
}

# checks_a_node COMMAND...: that nodevet passes a healthy copy of a node, and finds a fault in it.
checks_a_node() {
  local check=("$@" --check --root . --kubelet-version 1.34.3)
  cd "$(mktemp -dp "$work")" || return
  # shellcheck source=tests/e2e/cases/prelude.sh
  source "$top/tests/e2e/cases/prelude.sh"
  eval "$(python3 -c 'import sys, tomllib; print(tomllib.load(sys.stdin.buffer)["kubeadm"]["build"])' \
    <"$top/tests/e2e/cases/nodes.toml")"
  "${check[@]}" --format json | jq -e '.platform == "kubeadm" and .status == "pass"'
  extra_args --no-such-flag
  fails_with --no-such-flag "${check[@]}"
}

try_lint() {
  lintian --allow-root --fail-on error "$work"/1/*.deb
  rpmlint --config "$top/packaging/rpm/rpmlint.toml" "$work"/1/*.rpm
  python_environment ansible-lint ansible-lint==26.11.0
  cp -r "$top/packaging/ansible" "$work"
  (cd "$work/ansible" && PATH=$cache/ansible-lint/bin:$PATH ansible-lint --offline --profile production)
  (cd "$work/1" && sha256sum --check SHA256SUMS)
  # RHEL 7's rpm reads gzip, and has no rpmlib feature past 4.11.
  for rpm in "$work"/1/*.rpm; do
    [[ $(rpm -qp --queryformat '%{PAYLOADCOMPRESSOR}' "$rpm") == gzip ]]
    rpm -qp --requires "$rpm" | awk '/^rpmlib/ { split($3, v, "."); if (v[1] * 100 + v[2] > 411) exit 1 }'
  done
}

try_deb() { boot; inside deb_life; }
try_rpm() { boot rpm; inside rpm_life; }
try_tarball() { boot; inside tarball_life; }
try_conditions() { boot; inside conditions_life; }

# play PLAYBOOK [ARGUMENT...]
play() {
  ANSIBLE_ROLES_PATH=$top/packaging/ansible/roles ANSIBLE_SSH_EXECUTABLE=$here/ssh \
    ANSIBLE_SSH_TRANSFER_METHOD=piped ANSIBLE_PIPELINING=true LC_ALL=C.UTF-8 \
    ansible-playbook -i "$LAB_NODE," -e ansible_become=false -e ansible_python_interpreter=/usr/bin/python3 "$@"
}

# install_role REVISION CONFIG [ARGUMENT...]
install_role() {
  play "$top/packaging/ansible/install.yml" "${@:3}" \
    -e "$(jq -n --arg dir "$work/$1" --arg text "$2" '{nodevet_package_dir: $dir, nodevet_config: $text}')"
}

gate() { play "$here/gate.yml"; }

try_role() {
  local config=$'[metrics]\nlisten = "127.0.0.1:9738"\n'
  boot python3-apt
  install_role 1 "$config" --check
  inside 'never "dpkg -s nodevet"'
  install_role 1 "$config"
  inside 'within 10 "curl -sf 127.0.0.1:9738/metrics"'
  install_role 1 "$config" | tee "$work/second"
  grep 'changed=0 .*failed=0' "$work/second"

  fails_with 'unknown field' install_role 1 'intervall = "5s"'
  # Sound by itself, but not beside the node's drop-in.
  inside 'put /etc/nodevet/config.d/a.toml "metrics.tls_cert = \"/a\""'
  fails_with 'go together' install_role 1 'interval = "5s"'
  inside 'rm /etc/nodevet/config.d/a.toml; grep 9738 /etc/nodevet/config.toml'
  install_role 2 "$config"
  inside 'dpkg -s nodevet | grep "^Version: .*-2$"; within 10 "curl -sf 127.0.0.1:9738/metrics"'
  install_role 2 "$config" -e nodevet_config_mode=0600
  inside 'stat -c %a /etc/nodevet/config.toml | grep -x 600'

  inside cluster
  gate
  inside 'extra_args "--no-such-flag{{7*7}}"'
  fails_with 'the verdict is fail' gate | tee "$work/refusal"
  grep -F -- '--no-such-flag{{7*7}}' "$work/refusal"
  inside 'rm /etc/default/kubelet; mkfifo /etc/default/kubelet'
  fails_with 'the verdict is unknown' gate
}

# Lays out the example's files as Ignition would, on a node whose /usr is read-only but for /usr/local.
try_butane() {
  boot
  echo file:///lab/1 >"$root/lab/1/url"
  inside 'python3 -c "import json, sys, yaml; json.dump(yaml.safe_load(sys.stdin), sys.stdout)" >/lab/bu.json' \
    <"$top/packaging/butane/nodevet.bu"
  inside butane_life
}

try_cargo() {
  local install=(cargo install --debug --locked --target-dir "${CARGO_TARGET_DIR:-$top/target}")
  cd "$top" || return
  cargo package --locked --allow-dirty --no-verify --target-dir "$work/crate"
  cd "$work/crate" || return
  tar -xzf package/*.crate
  "${install[@]}" --root "$work/from-crate" --path nodevet-*
  checks_a_node "$work/from-crate/bin/nodevet"
  "${install[@]}" --root "$work/from-git" --git "file://$top" --rev "$(git -C "$top" rev-parse HEAD)" nodevet
  checks_a_node "$work/from-git/bin/nodevet"
}

# names_no_directory BINARY: of the machine that built it.
names_no_directory() { ! grep -aoF -e "$top/" -e "$cache" -e "${CARGO_HOME:-$HOME/.cargo}" -e .rustup/ "$1"; }

try_glibc() {
  local libraries=$cache/sysroot-x86_64/x86_64-conda-linux-gnu/sysroot/lib64
  conda_environment sysroot-x86_64 sysroot_linux-64=2.17
  names_no_directory "$(binary x86_64)"
  checks_a_node "$libraries/ld-2.17.so" --library-path "$libraries" "$(binary x86_64)"
  boot
  cp -r "$libraries" "$root/lab/glibc"
  inside old_glibc_life
}

try_aarch64() {
  conda_environment sysroot-aarch64 sysroot_linux-aarch64=2.17
  names_no_directory "$(binary aarch64)"
  checks_a_node qemu-aarch64 -L "$cache/sysroot-aarch64/aarch64-conda-linux-gnu/sysroot" "$(binary aarch64)"
}
