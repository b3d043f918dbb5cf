#!/bin/bash
# Runs inside a lab node. Makes it a worker as `kubeadm join` leaves one: bootstrapped with a token,
# with a rotating client certificate, a CNI config and a containerd that starts real pods.
# The control plane runs beside it from /lab/control, and shares no file with it.
set -euo pipefail
bin=/opt/k8s/1.34.3/bin control=/lab/control
# shellcheck source=tests/e2e/differential/health_prelude.sh
source /lab/health/health_prelude.sh
units=/usr/lib/systemd/system

dpkg-deb --extract /lab/health/containernetworking-plugins_*.deb /lab/plugins
mkdir -p /opt/cni
mv /lab/plugins/usr/lib/cni /opt/cni/bin
# The lab may not set cgroups, keyrings or OOM scores, so runc does without. Any config then runs pods.
install -D /usr/sbin/runc /usr/libexec/lab/runc
replace /usr/sbin/runc <<'EOT'
#!/bin/bash
args=()
for arg; do
  if [[ ${last:-} == --bundle ]]; then
    spec=$(jq 'del(.process.oomScoreAdj, .linux.cgroupsPath, .linux.resources)' "$arg/config.json") &&
      echo "$spec" >"$arg/config.json"
  fi
  args+=("$arg") last=$arg
  [[ $arg != create ]] || args+=(--no-new-keyring)
done
exec /usr/libexec/lab/runc --rootless=true "${args[@]}"
EOT
put "$toml" <<EOT
version = 2
root = "/var/lib/containerd"
state = "/run/containerd"

[grpc]
  address = "/run/containerd/containerd.sock"

[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "$image"

[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = "/opt/cni/bin"
  conf_dir = "/etc/cni/net.d"

[plugins."io.containerd.grpc.v1.cri".containerd]
  snapshotter = "overlayfs"
  default_runtime_name = "runc"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
  runtime_type = "io.containerd.runc.v2"

[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc.options]
  SystemdCgroup = false
EOT
put "$conflist" <<EOT
{
  "cniVersion": "1.0.0",
  "name": "pods",
  "plugins": [
    {
      "type": "bridge",
      "bridge": "cni0",
      "isGateway": true,
      "ipam": {"type": "host-local", "subnet": "10.244.0.0/24", "routes": [{"dst": "0.0.0.0/0"}]}
    },
    {"type": "portmap", "capabilities": {"portMappings": true}}
  ]
}
EOT
put /etc/sysctl.d/k8s.conf 'net.ipv4.ip_forward = 1'
systemctl --quiet enable --now containerd

# One image, of BusyBox, serves as every pod's sandbox and container.
mkdir -p /lab/image && cd /lab/image
dpkg-deb --extract /lab/health/busybox-static_*.deb package
install -D package/bin/busybox files/bin/sleep
tar -C files -cf layer.tar .
jq -n --arg id "sha256:$(sha256sum <layer.tar | cut -d' ' -f1)" '{architecture: "amd64", os: "linux",
  config: {Entrypoint: ["/bin/sleep", "inf"]}, rootfs: {type: "layers", diff_ids: [$id]}}' >config.json
jq -n --arg image "$image" '[{Config: "config.json", RepoTags: [$image], Layers: ["layer.tar"]}]' >manifest.json
tar -cf box.tar layer.tar config.json manifest.json
ctr --namespace k8s.io images import box.tar

NO_API=1 NO_CNI=1 lab-cluster
systemctl stop kubelet
mv /etc/kubernetes $control
rm -rf /var/lib/kubelet/pki
mkdir -p /etc/kubernetes/manifests
install -D -m644 $control/pki/ca.crt /etc/kubernetes/pki/ca.crt
sed -i "s#/etc/kubernetes#$control#g; s#--authorization-mode#--enable-bootstrap-token-auth &#" $units/lab-apiserver.service
put $units/lab-controllers.service '[Service]' Restart=always "ExecStart=$bin/kube-controller-manager \
  --kubeconfig=$control/super-admin.conf --leader-elect=false --secure-port=0 \
  --controllers=csrsigning,csrapproving,serviceaccount \
  --cluster-signing-cert-file=$control/pki/ca.crt --cluster-signing-key-file=$control/pki/ca.key" \
  '[Install]' WantedBy=multi-user.target
sed -i "s#--kubeconfig=#--bootstrap-kubeconfig=$bootstrap &#" $units/kubelet.service.d/10-kubeadm.conf
cat >>"$config" <<EOT
authentication:
  x509:
    clientCAFile: /etc/kubernetes/pki/ca.crt
clusterDNS: [10.96.0.10]
rotateCertificates: true
staticPodPath: /etc/kubernetes/manifests
EOT
issue /O=system:masters/CN=lab >$control/admin.pem
systemctl daemon-reload
systemctl --quiet enable --now etcd lab-apiserver
within 300 'curl --silent --fail --cacert /etc/kubernetes/pki/ca.crt https://192.0.2.11:6443/readyz'
systemctl --quiet enable --now lab-controllers

admin create --filename=- <<EOT
apiVersion: v1
kind: Secret
metadata: {name: bootstrap-token-${token%.*}, namespace: kube-system}
type: bootstrap.kubernetes.io/token
stringData: {token-id: ${token%.*}, token-secret: ${token#*.}, usage-bootstrap-authentication: "true"}
EOT
csr=system:certificates.k8s.io:certificatesigningrequests
admin create clusterrolebinding ask --clusterrole=system:node-bootstrapper --group=system:bootstrappers
admin create clusterrolebinding join --clusterrole=$csr:nodeclient --group=system:bootstrappers
admin create clusterrolebinding renew --clusterrole=$csr:selfnodeclient --group=system:nodes
bootstrap_with "$token"
systemctl start kubelet
within 300 "[[ -e $current ]] && admin get node $node"
rm "$bootstrap"
# No controller is here to lift it.
admin taint node "$node" node.kubernetes.io/not-ready-
