# shellcheck shell=bash
# kubectl nodevet against a real API server with 1,000 Nodes. Runs inside a lab node, after prelude.sh.

trap 'echo "line $LINENO: $BASH_COMMAND"' ERR
plugin() { kubectl nodevet --selector sim --wait 10s "$@"; }
no_pods() { [[ -z $(kubectl get pods --all-namespaces -o name) ]]; }

cluster
export KUBECONFIG=/etc/kubernetes/super-admin.conf
systemctl stop kubelet containerd
kubectl get serviceaccount default || kubectl create serviceaccount default
nodevet --check --root /lab/broken-node --kubelet-version 1.36.3 --format json >/lab/report || true
systemd-run --quiet -E KUBECONFIG kubectl proxy
within 20 'curl -fs 127.0.0.1:8001/version'
systemd-run --quiet --unit=kubelets python3 /lab/kubelets.py 1000 /lab/report /lab/peak
within 120 'test -s /lab/peak'

SECONDS=0 code=0
plugin --parallel 40 --save /lab/saved >/lab/answer || code=$?
cat /lab/answer
echo "1,000 nodes in $SECONDS s, with at most $(</lab/peak) pods at once"
((code == 1 && $(</lab/peak) <= 40 && $(</lab/peak) > 20))
for line in '997 of 1000 nodes work' 'kubelet.swap, at the next reboot, on 997 nodes' \
  NotReady 'image not pulled' 'no report within'; do
  grep -q "$line" /lab/answer
done
no_pods
diff /lab/answer <(nodevet fleet /lab/saved)

# A terminal sends Ctrl-C to the whole group.
set -m
for signal in INT TERM HUP; do
  kubectl nodevet --selector sim &
  within 20 '! no_pods'
  code=0
  kill -$signal -- -$! && wait $! || code=$?
  ((code == 130))
  no_pods
  within 5 '! pgrep -f "[-]-unix-socket"'
done

kubectl create role maker --verb create,get --resource pods
kubectl create clusterrole lister --verb list --resource nodes
kubectl create rolebinding maker --role maker --user maker
kubectl create clusterrolebinding lister --clusterrole lister --user maker
cp "$KUBECONFIG" /lab/maker && sed -i 's/^  user:$/&\n    as: maker/' /lab/maker
plugin --kubeconfig /lab/maker | grep 'from 999 nodes: it got no pod, since pods cannot be deleted'
no_pods

kubectl label namespace default pod-security.kubernetes.io/enforce=baseline
code=0
plugin sim-5 sim-6 >/lab/answer || code=$?
((code == 3))
grep 'from 2 nodes: refused by pod security' /lab/answer
