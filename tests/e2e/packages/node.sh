# shellcheck shell=bash
# The life of each kind of package, inside a lab node. /lab/1 holds the packages, /lab/2 their upgrades.
set -eEuo pipefail
trap 'echo "${BASH_SOURCE[0]:-}:$LINENO: $BASH_COMMAND" >&2' ERR
# shellcheck source=tests/e2e/cases/prelude.sh
source /lab/prelude.sh

arch=$(uname -m) debian_arch=$(dpkg --print-architecture)

files() {
  find /etc /usr /var/lib \( -path /var/lib/dpkg -o -path /var/lib/NetworkManager \) -prune -o -print | sort
}
main_pid() { systemctl show --property=MainPID --value nodevet; }
serves() { within 20 'is hostname.valid pass'; }
catalogued() { journalctl --list-catalog | grep nodevet; }
is_gone() { never 'pidof nodevet' && never 'command -v nodevet' && never catalogued; }

# is_installed PREFIX
is_installed() {
  systemctl is-enabled nodevet
  serves
  catalogued
  [[ $(stat -c '%a %U' /var/lib/nodevet) == '700 root' ]]
  ls "$1"/share/{man/man1/nodevet.1.gz,bash-completion/completions/nodevet,zsh/*/_nodevet,fish/*/nodevet.fish}
  nodevet --check --only hostname
}

# upgrades COMMAND...: it restarts a running service, starts no stopped one, and keeps config and state.
upgrades() {
  local pid
  echo '# mine' >>/etc/nodevet/config.toml
  put /etc/nodevet/config.d/mine.toml 'interval = "30s"'
  within 10 'test -s /var/lib/nodevet/baseline.json'
  touch /var/lib/nodevet/mine
  pid=$(main_pid)
  "$@"
  serves
  [[ $(main_pid) != "$pid" ]]
  is_kept /etc/nodevet/config.toml

  systemctl disable --now nodevet
  "$@"
  never 'systemctl is-active nodevet'
  never 'systemctl is-enabled nodevet'
  systemctl enable --now nodevet
}

# is_kept CONFIG
is_kept() { grep -x '# mine' "$1" && ls /etc/nodevet/config.d/mine.toml /var/lib/nodevet/mine; }

deb_life() {
  files >/lab/before
  dpkg -i /lab/1/*_"$debian_arch".deb
  is_installed /usr
  [[ -z $(dpkg --verify nodevet) ]]
  upgrades dpkg -i /lab/2/*.deb
  dpkg --remove nodevet
  hash -r
  is_gone
  is_kept /etc/nodevet/config.toml
  dpkg -i /lab/2/*.deb
  is_installed /usr
  # A config that nodevet refuses must not hold up its removal.
  echo 'not TOML' >/etc/nodevet/config.toml
  dpkg --purge nodevet
  hash -r
  is_gone
  files | diff /lab/before -
}

rpm_life() {
  # This node's libc is not in rpm's database.
  rpm --install --nodeps /lab/1/*."$arch".rpm
  [[ -d /var/lib/nodevet ]]
  systemctl enable --now nodevet
  is_installed /usr
  rpm --verify --nodeps nodevet
  upgrades upgrade_rpm
  rpm --erase nodevet
  hash -r
  is_gone
  is_kept /etc/nodevet/config.toml.rpmsave
  [[ -z $(find /usr /etc/systemd -name '*nodevet*') ]]
}

# rpm takes no version twice, so this steps back first.
upgrade_rpm() {
  rpm --upgrade --nodeps --oldpackage --replacepkgs /lab/1/*."$arch".rpm
  rpm --upgrade --nodeps /lab/2/*.rpm
}

tarball_life() {
  for revision in 1 2; do tar -xzf /lab/"$revision"/*-"$arch"-linux.tar.gz -C /lab; done
  files >/lab/before
  sh /lab/nodevet-*-1-"$arch"-linux/install.sh
  is_installed /usr/local
  upgrades /lab/nodevet-*-2-"$arch"-linux/install.sh
  /usr/local/share/nodevet/install.sh --remove
  hash -r
  is_gone
  is_kept /etc/nodevet/config.toml
  sh /lab/nodevet-*-2-"$arch"-linux/install.sh
  is_installed /usr/local
  /usr/local/share/nodevet/install.sh --purge
  # The standard directories of /usr/local may stay, empty.
  for path in $(files | comm -13 /lab/before -); do [[ -d $path && $path != *nodevet* ]]; done
}

has_conditions() { admin get nodes -o json | jq -e '[.items[].status.conditions[].type] | any(test("nodevet"; "i"))'; }

conditions_life() {
  cluster 1.34.3
  put /etc/nodevet/config.d/cluster.toml '[cluster]' 'enabled = true' 'conditions = true'
  dpkg -i /lab/1/*_"$debian_arch".deb
  within 30 has_conditions
  dpkg --remove nodevet
  admin get nodes -o json | jq -e '[.items[].status.conditions[].type] | index("Ready")'
  never has_conditions

  # Nor may an API server that does not answer hold up a removal.
  dpkg -i /lab/1/*_"$debian_arch".deb
  within 30 has_conditions
  systemctl kill --signal=STOP lab-apiserver
  timeout 60 dpkg --purge nodevet
}

butane_life() {
  local file path
  jq -c '.storage.files[]' /lab/bu.json | while read -r file; do
    path=$(jq -r .path <<<"$file")
    if jq -e .contents.local <<<"$file"; then
      put "$path" <"/lab/1/$(jq -r .contents.local <<<"$file")"
    else
      jq -r .contents.inline <<<"$file" | put "$path"
    fi
    chmod "$(printf %o "$(jq .mode <<<"$file")")" "$path"
  done
  jq -r '.systemd.units[0].contents' /lab/bu.json >/etc/systemd/system/nodevet-install.service
  mount --bind /usr/local /usr/local
  mount --rbind /usr /usr
  mount -o remount,bind,ro /usr

  # A download that is not the one named is not installed.
  cp -r /lab/1 /lab/sound
  echo >>"$(echo /lab/1/*-"$arch"-linux.tar.gz)"
  never /usr/local/bin/nodevet-install
  is_gone
  cp /lab/sound/* /lab/1

  systemctl start nodevet-install
  within 30 'test -e /usr/local/share/nodevet/sha256'
  is_installed /usr/local
  # At the next boot it needs no web server.
  rm -r /lab/1
  /usr/local/bin/nodevet-install
}

# The daemon, under its unit, on glibc 2.17's loader, threads and resolver.
old_glibc_life() {
  put /etc/systemd/system/nodevet.service.d/glibc.conf '[Service]' 'ExecStart=' \
    'ExecStart=/lab/glibc/ld-2.17.so --library-path /lab/glibc /usr/bin/nodevet'
  put /etc/nodevet/config.d/fqdn.toml 'dns.require_fqdn = true'
  sed -i 's/^hosts:.*/hosts: files dns/' /etc/nsswitch.conf
  dpkg -i /lab/1/*_amd64.deb
  serves
  within 10 'is dns.fqdn pass'
  grep /lab/glibc/libc-2.17.so "/proc/$(main_pid)/maps"
}
