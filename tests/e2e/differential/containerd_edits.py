"""Edits to containerd's config, flags and CNI config, as bash run in the node's root."""

PRELUDE = r"""
C=etc/containerd/config.toml N=etc/cni/net.d/10-lab.conflist
U=usr/lib/systemd/system/containerd.service
CRI='plugins."io.containerd.grpc.v1.cri"'
RUN='plugins."io.containerd.cri.v1.runtime"' IMG='plugins."io.containerd.cri.v1.images"'
put() { mkdir -p "$(dirname "$1")"; printf '%s\n' "${@:2}" >"$1"; }
add() { printf '%s\n' "$@" >>$C; }
after() { sed -i "/$1/a $2" $C; }
top() { after '^version' "$1"; }
cri() { after '^sandbox_image' "$1"; }
cni() { after '^bin_dir' "$1"; }
runc() { after '^runtime_type' "$1"; }
option() { after '^SystemdCgroup' "$1"; }
change() { sed -i "s|^$1 = .*|$1 = $2|" $C; }
flags() { sed -i "s|^ExecStart=.*|& $*|" $U; }
net() { jq "$1" $N >net.new; mv net.new $N; }
bridge() { net ".plugins[0] |= ($1)"; }
ipam() { bridge ".ipam |= ($1)"; }
chain() { net ".plugins += [$1]"; }
imported() { top 'imports = ["/etc/conf.d/*.toml"]'; put etc/conf.d/a.toml "$@"; }
version3() {
  put $C 'version = 3' "[$IMG.pinned_images]" 'sandbox = "lab.example.test/box:1"' \
    "[$RUN.cni]" 'bin_dir = "/usr/lib/cni"' "[$RUN.containerd.runtimes.runc]" \
    'runtime_type = "io.containerd.runc.v2"'
}
"""

STOCK = r"""
put $U '[Service]' Type=notify ExecStart=/usr/bin/containerd
put $C 'version = 2' "[$CRI]" 'sandbox_image = "lab.example.test/box:1"' \
  "[$CRI.cni]" 'bin_dir = "/usr/lib/cni"' "[$CRI.containerd.runtimes.runc]" \
  'runtime_type = "io.containerd.runc.v2"' "[$CRI.containerd.runtimes.runc.options]" \
  'SystemdCgroup = true'
put $N '{"cniVersion": "1.0.0", "name": "lab", "plugins": [{"type": "bridge", "bridge": "cni0",
  "isGateway": true, "ipMasq": true,
  "ipam": {"type": "host-local", "subnet": "10.244.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}}]}'
put usr/lib/systemd/system/kubelet.service '[Service]' \
  'ExecStart=/usr/bin/kubelet --cgroup-driver=systemd --container-runtime-endpoint=/run/containerd/containerd.sock'
"""

# One edit a line.
EDITS = r"""
true
sed -i 's/$/\r/' $C
sed -i '1s/^/\xef\xbb\xbf/' $C
head -c 300 /dev/zero >$C
head -c 300 /dev/zero >>$C
truncate -s 100 $C
add "[$CRI.cni]" 'max_conf_num = 1'
cri 'sandbox_image = "lab.example.test/box:1"'
change SystemdCgroup True
change SystemdCgroup '"true"'
change SystemdCgroup 1
option 'systemd_cgroup = true'
option 'IoUid = "0"'
option 'BinaryName = "/usr/local/bin/crun"'
option 'BinaryName = "crun"'
option 'BinaryName = "runc"'
option 'binaryname = "crun"'
cri 'x = {a = 1,}'
add '[metrics]' 'address = "127.0.0.1:1338"'
add '[metrics]' 'address = "127.0.0.1"'
add '[metrics]' 'address = "127.0.0.1:99999"'
add '[metrics]' 'address = 1338'
add '[debug]' 'level = "verbose"'
add '[debug]' 'level = "WARNING"' 'format = "json"'
add '[debug]' 'format = "logfmt"'
add '[debug]' 'address = "debug.sock"'
add '[grpc]' 'address = "/run/other/containerd.sock"'
add '[grpc]' 'address = "/var/run/containerd/containerd.sock"'
add '[grpc]' 'address = "unix:///run/containerd/containerd.sock"'
add '[grpc]' 'address = ""'
add '[grpc]' 'gid = "docker"'
add '[grpc]' 'tcp_address = "127.0.0.1:9"' 'tcp_tls_cert = "/etc/a.crt"' 'tcp_tls_key = "/etc/a.key"'
head -c 32768 /dev/zero | install -D /dev/stdin data/io.containerd.metadata.v1.bolt/meta.db; top 'root = "/data"'
add '[timeouts]' '"io.containerd.timeout.shim.load" = "5"'
add '[timeouts]' '"io.containerd.timeout.shim.load" = 5'
add '[timeouts]' '"io.containerd.timeout.shim.load" = "1m30s"'
top 'oom_score = "-999"'
top 'oom_score = 1.0'
top 'oom_score = 5000'
top 'OOM_SCORE = "x"'
top 'Oom_Score = "x"'
top 'no_such_key = 1'
top 'root = "/run/containerd"'
top 'root = "/etc/passwd/containerd"'
top 'state = "/run/state"'
top 'temp = "/etc/passwd"'
top 'root = 5'
top 'disabled_plugins = ["cri"]'
top 'disabled_plugins = "io.containerd.snapshotter.v1.zfs"'
top 'disabled_plugins = ["io.containerd.grpc.v1.cri"]'
top 'disabled_plugins = ["io.containerd.cri.v1.images"]'
top 'disabled_plugins = ["io.containerd.snapshotter.v1.zfs", "io.containerd.internal.v1.opt"]'
top 'disabled_plugins = ["io.containerd.snapshotter.v1.overlayfs"]'
top 'disabled_plugins = ["io.containerd.runtime.v2.task"]'
top 'disabled_plugins = ["io.containerd.metadata.v1.bolt"]'
top 'disabled_plugins = ["io.containerd.content.v1.content"]'
top 'disabled_plugins = ["io.containerd.gc.v1.scheduler"]'
top 'disabled_plugins = ["io.containerd.differ.v1.walking"]'
top 'disabled_plugins = ["io.containerd.service.v1.tasks-service"]'
top 'disabled_plugins = ["io.containerd.transfer.v1.local"]'
top 'disabled_plugins = ["io.containerd.nri.v1.nri"]'
top 'required_plugins = ["io.containerd.grpc.v1.cri"]'
top 'required_plugins = ["io.containerd.grpc.v1.cir"]'
top 'required_plugins = ["io.containerd.snapshotter.v1.devmapper"]'
change version 1
change version 3
change version 4
change version '"2"'
sed -i '/^version/d' $C
sed -i '/^version/d; s/"io.containerd.grpc.v1.cri"/cri/' $C
sed -i '1s/.*/disabled_plugins = ["cri"]/' $C
add '[plugins.cri.registry]' 'config_path = ""'
add '[plugins.io.containerd.grpc.v1.cri]' 'enable_selinux = false'
add '[plugins."io.containerd.example.v1.x"]' 'a = 1'
top 'imports = ["/etc/containerd/gone.toml"]'
top 'imports = ["/etc/containerd/gone/*.toml"]'
top 'imports = ["/etc/containerd"]'
top 'imports = ["config.toml"]'
imported 'version = 2' 'oom_score = 5'
imported 'oom_score = 5'
top 'imports = ["conf.d/*.toml"]'; put etc/containerd/conf.d/a.toml '['
imported 'oom_score = '
imported 'disabled_plugins = ["cri"]'
imported 'version = 2' "[$CRI.containerd]" 'default_runtime_name = "nvidia"'
imported "[$CRI.containerd]" 'default_runtime_name = "nvidia"'
imported 'version = 2' "[$CRI]" 'max_concurrent_downloads = 5'
imported 'version = 3' "[$IMG]" 'max_concurrent_downloads = 5'
cri 'systemd_cgroup = true'
cri 'enable_selinux = "false"'
cri 'enable_cdi = "false"'
cri 'max_concurrent_downloads = "5"'
cri 'max_container_log_line_size = -1'
cri 'stream_server_port = 10010'
cri 'stream_server_port = "10010"'
cri 'stream_server_port = "99999"'
cri 'stream_idle_timeout = "4 hours"'
cri 'image_pull_progress_timeout = "5"'
cri 'drain_exec_sync_io_timeout = "1d"'
cri 'enable_tls_streaming = true'
cri 'enable_tls_streaming = true'; add "[$CRI.x509_key_pair_streaming]" 'tls_cert_file = "/a"' 'tls_key_file = "/b"'
add "[$CRI.x509_key_pair_streaming]" 'tls_cert_file = "/a"' 'tls_key_file = "/b"'
cri 'registry = "/etc/containerd/certs.d"'
change sandbox_image '""'
change sandbox_image '"lab.example.test/Box:1"'
change sandbox_image '"https://lab.example.test/box:1"'
add "[$CRI.containerd]" 'default_runtime_name = "crun"'
add "[$CRI.containerd]" 'default_runtime_name = ""'
add "[$CRI.containerd]" 'no_pivot = true'
add "[$CRI.containerd]" 'discard_unpacked_layers = true'
add "[$CRI.containerd]" 'snapshotter = "overlay2"'
add "[$CRI.containerd]" 'snapshotter = "native"'
add "[$CRI.containerd]" 'snapshotter = "zfs"'
add "[$CRI.containerd]" 'snapshotter = "btrfs"'
add "[$CRI.containerd]" 'snapshotter = "devmapper"'
add "[$CRI.containerd]" 'snapshotter = ""'
add '[proxy_plugins.stargz]' 'type = "snapshot"' 'address = "/run/s.sock"'
add '[proxy_plugins.stargz]' 'type = "snapshotter"' 'address = "/run/s.sock"'
add "[$CRI.containerd.runtimes.kata]" 'runtime_type = "io.containerd.kata.v2"'
add "[$CRI.containerd.default_runtime]" 'runtime_type = "io.containerd.kata.v2"'
sed -i '/^runtime_type/d' $C
sed -i 's/runtimes.runc/runtimes.other/' $C
change runtime_type '"io.containerd.runc.v1"'
change runtime_type '"io.containerd.runc.v3"'
change runtime_type '"runc"'
change runtime_type '"/usr/bin/containerd-shim-runc-v2"'
runc 'runtime_path = "/opt/bin/containerd-shim-runc-v2"'
runc 'runtime_engine = "/usr/bin/runc"'
runc 'runtime_root = "/run/runc"'
runc 'base_runtime_spec = "/etc/containerd/base.json"'
runc 'base_runtime_spec = "/etc/containerd/base.json"'; : >etc/containerd/base.json
runc 'privileged_without_host_devices_all_devices_allowed = true'
runc 'pod_annotations = "a"'
runc 'snapshotter = "stargz"'
runc 'sandbox_mode = "pod"'
runc 'io_type = "pipe"'
runc 'cni_conf_dir = "/etc/cni/other"'
rm usr/bin/containerd-shim-runc-v2
chmod -x usr/sbin/runc
add "[$CRI.registry]" 'config_path = "/etc/containerd/certs.d"'
add "[$CRI.registry.mirrors.a]" 'endpoint = ["https://a.test"]'
add "[$CRI.registry.mirrors.a]" 'endpoint = "https://a.test"'
add "[$CRI.registry.mirrors.docker.io]" 'endpoint = ["https://a.test"]'
add "[$CRI.registry]" 'config_path = "/a"' "[$CRI.registry.mirrors.a]" 'endpoint = ["https://a.test"]'
add "[$CRI.registry]" 'config_path = "/a"' "[$CRI.registry.mirrors]"
add "[$CRI.registry]" 'config_path = "/a"' "[$CRI.registry.configs.a.tls]" 'insecure_skip_verify = true'
add "[$CRI.registry.configs.a.auth]" 'username = "u"' 'password = 1234'
add '[plugins."io.containerd.gc.v1.scheduler"]' 'schedule_delay = "soon"'
add '[plugins."io.containerd.gc.v1.scheduler"]' 'schedule_delay = 0'
add '[plugins."io.containerd.gc.v1.scheduler"]' 'startup_delay = 100'
add '[plugins."io.containerd.gc.v1.scheduler"]' 'pause_threshold = 1'
add '[plugins."io.containerd.metadata.v1.bolt"]' 'content_sharing_policy = "private"'
add '[plugins."io.containerd.service.v1.diff-service"]' 'default = ["overlay"]'
add '[plugins."io.containerd.runtime.v2.task"]' 'platforms = "linux/amd64"'
add '[plugins."io.containerd.snapshotter.v1.overlayfs"]' 'root_path = "/etc/passwd/a"'
add '[plugins."io.containerd.nri.v1.nri"]' 'disable = false'
add '[plugins."io.containerd.nri.v1.nri"]' 'disable = "no"'
add '[plugins."io.containerd.nri.v1.nri"]' 'plugin_request_timeout = "2"'
add '[plugins."io.containerd.nri.v1.nri"]' 'plugin_request_timeout = 2'
add '[plugins."io.containerd.nri.v1.nri"]' 'disable = false' 'socket_path = "/etc/passwd/nri.sock"'
add '[plugins."io.containerd.nri.v1.nri"]' 'disable = false'; put opt/nri/plugins/logger '#!/bin/sh'; chmod +x opt/nri/plugins/*
version3
version3; sed -i '/^runtime_type/d' $C
version3; cni 'bin_dirs = ["/opt/a"]'
version3; change bin_dir '["/usr/lib/cni"]'
version3; add "[$CRI.containerd]" 'default_runtime_name = "crun"'
version3; add "[$IMG]" 'snapshotter = "stargz"'
version3; runc 'sandboxer = "pod"'
add "[$RUN.containerd]" 'default_runtime_name = "crun"'
flags --config /etc/containerd/config.toml --log-level=debug
flags -c /etc/containerd/gone.toml
flags --log-level verbose
flags --debug
flags --log-level
flags --address /run/other.sock
flags --root=/run/containerd
flags --version
flags start
change bin_dir '"/opt/cni/bin"'
sed -i '/^bin_dir/d' $C
cni 'conf_dir = "/etc/cni/other"'
cni 'max_conf_num = 2'; put etc/cni/net.d/20-b.conf '{'
cni 'ip_pref = "v4"'
rm usr/lib/cni/loopback
rm usr/lib/cni/host-local
chmod -x usr/lib/cni/bridge
: >usr/lib/cni/bridge
: >$N
truncate -s 90 $N
sed -i 's/$/\r/' $N
sed -i '1s/^/\xef\xbb\xbf/' $N
sed -i '1i // ours' $N
sed -i 's/}]}}]}/},]}}]}/' $N
mv $N $N.bak
mv $N etc/cni/net.d/10-lab.conf
mv $N etc/cni/net.d/10-lab.json
cp $N $N.bak; put etc/cni/net.d/99-b.conf '{'
put etc/cni/net.d/05-a.conf '{"cniVersion": "0.3.1", "name": "a", "type": "calico"}'
put etc/cni/net.d/05-a.conf '{"cniVersion": "0.3.1", "name": "lo", "type": "loopback"}'
ln -s gone etc/cni/net.d/05-a.conflist
jq '.plugins[0] + {name, cniVersion}' $N >etc/cni/net.d/05-a.conf
jq '.plugins[0] + {cniVersion}' $N >etc/cni/net.d/05-a.conf
net 'del(.name)'
net '.name = "pod network"'
net 'del(.cniVersion)'
net '.cniVersion = "0.2.0"'
net '.cniVersion = "0.3.1"'
net '.cniVersion = "1.1.0"'
net '.cniVersion = "1.0"'
net '.cniVersion = "2.0.0"'
net '.cniVersion = 1'
net '.plugins = []'
net '.disableCheck = "true"'
bridge 'del(.type)'
bridge '.type = "/usr/lib/cni/bridge"'
bridge '.mtu = "1400"'
bridge '.mtu = 1400'
bridge '.mtu = 40'
bridge '.mtu = 90000'
bridge '.isGateway = "true"'
bridge '.hairpinMode = true | .promiscMode = true'
bridge '.bridge = "kubernetes-bridge0"'
bridge '.vlan = 5000'
bridge 'del(.ipam)'
bridge '.type = "ptp"'
ipam '.type = "hostlocal"'
ipam 'del(.subnet)'
ipam '.subnet = "10.244.0.0"'
ipam '.subnet = "10.244.0.1/24"'
ipam '.subnet = "10.244.0.0/31"'
ipam '.subnet = "usePodCidr"'
ipam '.rangeStart = "10.245.0.5"'
ipam '.rangeStart = "10.244.0.50" | .rangeEnd = "10.244.0.99"'
ipam '.gateway = "10.244.0"'
ipam '.routes = [{dst: "default"}]'
ipam '.routes += [{dst: "10.9.0.0/16", gw: "10.9.0.1"}]'
ipam '.ranges = [[{subnet}]] | del(.subnet)'
ipam '.ranges = [{subnet}] | del(.subnet)'
ipam '.ranges = [[{subnet}]]'
ipam '.resolvConf = "/etc/gone"'
ipam '.dataDir = "/etc/passwd/a"'
chain '{type: "portmap", capabilities: {portMappings: true}}, {type: "bandwidth"}'
chain '{type: "portmap", capabilities: {portMappings: "true"}}'
chain '{type: "portmapper"}'
chain '{type: "firewall", backend: "pf"}'
chain '{type: "firewall"}'; net '.cniVersion = "0.3.1"'
chain '{type: "bandwidth", ingressRate: 1000000}'
chain '{type: "tuning", sysctl: {"net.core.somaxconn": 500}}'
chain '{type: "tuning", sysctl: {"net.core.somaxconn": "500"}}'
chain '{type: "tuning", sysctl: {"vm.swappiness": "1"}}'
chain '{type: "portmap"}'; net 'del(.cniVersion)'
chain '{type: "bandwidth"}'; net 'del(.cniVersion)'
chain '{type: "portmap", markMasqBit: 40}'
chain '{type: "loopback"}'
net '.plugins = [{type: "loopback"}] + .plugins'
ipam '.gateway = "10.245.0.1"'
ipam '.gateway = "10.244.0.254"'
ipam '.routes += [{dst: "::/0"}]'
ipam '.routes += [{dst: "0.0.0.0/0"}]'
ipam '.routes += [{dst: "10.96.0.1/12"}]'
ipam '.ranges = [[{subnet: "10.245.0.0/24"}]]'
bridge '.isDefaultGateway = true | del(.ipam.routes)'
bridge '.isDefaultGateway = true'
net '.name = "lab_2.a" | .dns = {nameservers: ["10.96.0.10"]} | .comment = "ours"'
option 'NoNewKeyring = true'
option 'BinaryName = ""'
cri 'disable_cgroup = true'
cri 'restrict_oom_score_adj = true'
cri 'netns_mounts_under_state_dir = true'
cri 'enable_selinux = true'
cri 'max_concurrent_downloads = 0'
cri 'stats_collect_period = 0'
cri 'stats_collect_period = -1'
runc 'base_runtime_spec = "/etc/base.json"'; echo '{}' >etc/base.json
add '[grpc]' 'max_recv_message_size = 16'
add '[grpc]' 'max_send_message_size = 0'
add '[ttrpc]' 'address = "/run/containerd/containerd.sock"'
add '[cgroup]' 'path = "containerd"'
add "[$CRI.containerd.runtimes.bare]"
add "[$CRI.registry.configs.a.auth]" 'auth = "not base64"'
add "[$CRI.registry.auths.\"::\"]" 'username = "u"'
add "[$CRI.image_decryption]" 'key_model = "other"'
add '[plugins."io.containerd.runtime.v2.task"]' 'platforms = ["linux/amd64/v9/x"]'
add '[plugins."io.containerd.snapshotter.v1.overlayfs"]' 'mount_options = ["nosuch"]'
add '[plugins."io.containerd.internal.v1.opt"]' 'path = "/etc/passwd/opt"'
add '[plugins."io.containerd.service.v1.tasks-service"]' 'blockio_config_file = "/etc/gone"'
chain '.plugins[0]'
net '.plugins = [{type: "portmap"}] + .plugins'
net '.plugins = [{type: "tuning"}] + .plugins'
""".strip().splitlines()

# What these break depends on the addresses, sockets and cgroups of a running node.
LIVE_ONLY = r"""
cri 'stream_server_address = "198.51.100.7"'
add "[$CRI.containerd]" 'snapshotter = "stargz"' '[proxy_plugins.stargz]' 'type = "snapshot"' 'address = "/run/s.sock"'
ipam '.type = "dhcp"'
bridge '.bridge = "lo"'
bridge '.type = "macvlan" | .master = "eth9"'
option 'ShimCgroup = "/gone"'
""".strip().splitlines()
EDITS += LIVE_ONLY
