#!/bin/sh
# Installs nodevet under /usr/local, which stays writable where /usr is not.
#
#   install.sh            install and start it, or upgrade it
#   install.sh --remove   remove it, but keep its config and state
#   install.sh --purge    remove it all
#
# A copy of this script, for the last two, is left as /usr/local/share/nodevet/install.sh.
set -eu
umask 022

prefix=/usr/local
own=$prefix/share/nodevet
# Not under $prefix: on an ostree system that is in /var, which is mounted after units are read.
unit=/etc/systemd/system/nodevet.service

die() {
  echo "install.sh: $*" >&2
  exit 2
}

booted() { [ -d /run/systemd/system ]; }

# put MODE FROM TO: a new file takes its directory's SELinux label, and the rename is atomic.
put() { install -D -m "$1" "$2" "$3.new" && mv -f "$3.new" "$3"; }

# All that an earlier install left but the binary, the unit, the config and the state.
remove_shared() {
  rm -rf "$own" "$prefix/share/doc/nodevet"
  rm -f "$prefix"/share/man/man1/nodevet.1.gz "$prefix"/share/man/man1/nodevet-*.1.gz \
    "$prefix/share/bash-completion/completions/nodevet" "$prefix/share/zsh/site-functions/_nodevet" \
    "$prefix/share/fish/vendor_completions.d/nodevet.fish" "$prefix/lib/systemd/catalog/nodevet.catalog"
}

refresh_systemd() {
  journalctl --update-catalog >/dev/null 2>&1 || true
  if booted; then systemctl daemon-reload; fi
}

install_all() {
  cd "$(dirname "$0")"
  [ -f bin/nodevet ] || die "to install, run the copy in the unpacked tarball"
  install -D -m 755 bin/nodevet "$prefix/bin/nodevet.new"
  if ! "$prefix/bin/nodevet.new" --version; then
    rm "$prefix/bin/nodevet.new"
    die "this binary does not run here; is the tarball for $(uname -m)?"
  fi
  mv -f "$prefix/bin/nodevet.new" "$prefix/bin/nodevet"

  remove_shared
  find share lib/systemd/catalog -type f | while read -r path; do put 644 "$path" "$prefix/$path"; done
  put 755 install.sh "$own/install.sh"
  mkdir -p /etc/nodevet/config.d
  [ -e /etc/nodevet/config.toml ] || put 644 share/nodevet/config.toml /etc/nodevet/config.toml
  # systemd 219 has no StateDirectory=.
  [ -d /var/lib/nodevet ] || install -d -m 700 /var/lib/nodevet

  if [ -e "$unit" ]; then fresh=false; else fresh=true; fi
  # A link here is the administrator's mask.
  if [ ! -L "$unit" ]; then
    sed "s|/usr/bin/nodevet|$prefix/bin/nodevet|" lib/systemd/system/nodevet.service |
      put 644 /dev/stdin "$unit"
  fi
  if command -v restorecon >/dev/null; then
    restorecon -R "$prefix/bin/nodevet" "$unit" /etc/nodevet /var/lib/nodevet
  fi
  refresh_systemd
  if $fresh; then
    systemctl --quiet enable nodevet.service
    if booted; then systemctl start nodevet.service; fi
  elif booted && systemctl --quiet is-active nodevet.service; then
    systemctl restart nodevet.service
  fi
}

remove_all() {
  if [ -f "$unit" ]; then
    systemctl --quiet disable nodevet.service || true
    # The daemon stops first, or it would publish its conditions again.
    if booted; then systemctl stop nodevet.service || true; fi
    rm "$unit"
  fi
  if [ -x "$prefix/bin/nodevet" ]; then
    timeout -s KILL 20 "$prefix/bin/nodevet" remove-conditions ||
      echo "nodevet: any conditions of its own are still on the Node" >&2
  fi
  rm -f "$prefix/bin/nodevet"
  remove_shared
  refresh_systemd
}

case "$*" in
  '' | --remove | --purge) ;;
  *) sed -n '2,/^set /s/^# \?//p' "$0" >&2 && exit 2 ;;
esac
[ "$(id -u)" = 0 ] || die "run this as root"
[ ! -e /usr/lib/systemd/system/nodevet.service ] ||
  die "a deb or rpm of nodevet is installed; use the package manager"

case "$*" in
  '') install_all ;;
  --remove) remove_all ;;
  --purge)
    remove_all
    rm -rf /etc/nodevet /var/lib/nodevet
    ;;
esac
