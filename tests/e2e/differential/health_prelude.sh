# shellcheck shell=bash disable=SC2034
# What the edits of health.py may use, inside a node that health_join.sh has made.

node=node1.example.test image=registry.example.test/box:1 token=lab000.0123456789abcdef
toml=/etc/containerd/config.toml cri='plugins."io.containerd.grpc.v1.cri"'
conflist=/etc/cni/net.d/10-pods.conflist
conf=/etc/kubernetes/kubelet.conf bootstrap=/etc/kubernetes/bootstrap-kubelet.conf
state=/var/lib/kubelet config=/var/lib/kubelet/config.yaml
pki=/var/lib/kubelet/pki current=/var/lib/kubelet/pki/kubelet-client-current.pem

# cold: says that only a restart of both services undoes this edit.
cold() { touch /run/health-cold; }

# on_undo SCRIPT: for what a copy of the files does not bring back.
on_undo() { add /run/health-undo "$1"; }

# put PATH [LINE...]: writes the lines, or standard input, to a file.
put() {
  mkdir -p "$(dirname "$1")"
  if (($# > 1)); then printf '%s\n' "${@:2}"; else cat; fi >"$1"
}

# add PATH LINE...
add() { printf '%s\n' "${@:2}" >>"$1"; }

# change PATH SCRIPT: edits with sed, and fails if that changes nothing.
change() {
  local before
  before=$(cksum <"$1")
  sed -Ei --follow-symlinks "$2" "$1"
  [[ $(cksum <"$1") != "$before" ]]
}

# json PATH FILTER
json() {
  local text
  text=$(jq "$2" "$1")
  put "$1" "$text"
}

# zero PATH: the right length and no data, as a power cut leaves a file that was not synced.
zero() {
  local size
  size=$(stat -Lc %s "$1")
  truncate -s 0 "$1"
  truncate -s "$size" "$1"
}

# replace PATH: gives a program new content from standard input, by a rename, as a package does.
replace() { cat >"$1.new" && chmod 755 "$1.new" && mv "$1.new" "$1"; }

# dropin UNIT LINE...
dropin() { put "/etc/systemd/system/$1.service.d/50-site.conf" "${@:2}"; }

extra_args() { put /etc/default/kubelet "KUBELET_EXTRA_ARGS=$*"; }
admin() { kubectl --kubeconfig /lab/control/super-admin.conf "$@"; }

# fill DIRECTORY: leaves no free block on its filesystem.
fill() {
  cold
  fallocate --length "$(($(stat -fc '%a * %S' "$1") - 2 ** 20))" "$1/core.1"
  # A large write gives up while single blocks are still free.
  local piece=2
  while echo 2>/dev/null >"$1/core.$piece"; do ((++piece)); done
  (($(stat -fc %a "$1") == 0))
}

# fill_inodes DIRECTORY
fill_inodes() {
  cold
  mkdir -p "$1"
  (cd "$1" && seq "$(stat -fc %d .)" | xargs touch 2>/dev/null) || true
}

# read_only DIRECTORY: what a filesystem does after a disk error.
read_only() {
  cold
  mount --bind "$1" "$1"
  mount -o remount,bind,ro "$1"
  on_undo "umount --lazy $1"
}

# immutable PATH: `chattr +i`, which the node lacks.
immutable() {
  local flags="python3 -c 'import fcntl, os, sys
fcntl.ioctl(os.open(sys.argv[1], 0), 0x40086602, int(sys.argv[2], 16).to_bytes(8, sys.byteorder))' $1"
  eval "$flags 80010"
  on_undo "$flags 80000"
}

# within SECONDS SCRIPT: waits for a script to succeed.
within() {
  local end=$((SECONDS + $1))
  until eval "$2" >/dev/null 2>&1; do
    ((SECONDS < end)) || { echo "not within $1 s: $2" >&2; return 1; }
    sleep 0.5
  done
}

# bootstrap_with TOKEN
bootstrap_with() {
  put $bootstrap <<EOT
apiVersion: v1
kind: Config
current-context: join
clusters: [{name: kubernetes, cluster: {server: "https://192.0.2.11:6443",
  certificate-authority-data: $(base64 -w0 /lab/control/pki/ca.crt)}}]
contexts: [{name: join, context: {cluster: kubernetes, user: join}}]
users: [{name: join, user: {token: $1}}]
EOT
  chmod 600 $bootstrap
}

new_key() { openssl ecparam -name prime256v1 -genkey -noout; }

# other_ca: makes the CA of another cluster, with the same name, at /tmp/other.crt and /tmp/other.key.
other_ca() {
  new_key >/tmp/other.key
  openssl req -x509 -key /tmp/other.key -subj /CN=kubernetes -days 3650 -out /tmp/other.crt
}

# issue [SUBJECT [FROM [TO [CA [USAGE]]]]]: prints a certificate and its key. FROM and TO are for date(1).
issue() {
  local work ca=${4:-/lab/control/pki/ca}
  work=$(mktemp -d)
  touch "$work/index"
  put "$work/ca.cnf" '[ca]' default_ca=own '[own]' "database=$work/index" "new_certs_dir=$work" rand_serial=yes \
    default_md=sha256 policy=any x509_extensions=leaf '[any]' organizationName=optional commonName=supplied \
    '[leaf]' keyUsage=critical,digitalSignature "extendedKeyUsage=${5:-clientAuth}" basicConstraints=critical,CA:FALSE
  new_key >"$work/key"
  openssl req -new -key "$work/key" -subj "${1:-/O=system:nodes/CN=system:node:$node}" -out "$work/csr"
  openssl ca -batch -notext -config "$work/ca.cnf" -cert "$ca.crt" -keyfile "$ca.key" -in "$work/csr" \
    -startdate "$(date -ud "${2:--1 hour}" +%y%m%d%H%M%SZ)" -enddate "$(date -ud "${3:-1 year}" +%y%m%d%H%M%SZ)" 2>/dev/null
  cat "$work/key"
}

# rotate: makes standard input the current client certificate, as the kubelet's rotation does.
rotate() {
  local file
  file=$pki/kubelet-client-$(date -d '1 minute' +%F-%H-%M-%S).pem
  (umask 077 && cat >"$file")
  ln -sf "$file" $current
}
