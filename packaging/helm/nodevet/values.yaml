image:
  # There is no public image: push the release's to a registry of your own, and name it here.
  repository: localhost/nodevet
  # The chart's appVersion, if empty.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# More of nodevet's config, as TOML. Its paths are the host's.
config: ""

# On the host. The drift baseline outlives the pod there, and an uninstall too.
stateDir: /var/lib/nodevet

metrics:
  # The pod is on the host's network. With podMonitor.enabled the default is every address.
  address: ""
  port: 9737

# To read files of any owner. A node that is a container itself, as kind's are, needs SYS_PTRACE too.
capabilities: [DAC_READ_SEARCH]
# Only for a rule on an IPC setting, such as kernel.shmmax.
hostIPC: false

resources:
  requests: {cpu: 5m, memory: 24Mi}
  limits: {cpu: 500m, memory: 256Mi}
tolerations:
  - operator: Exists
nodeSelector:
  kubernetes.io/os: linux
priorityClassName: ""

conditions:
  # Publish the verdicts as conditions of each Node, with its kubelet's credentials.
  enabled: false
  rbac:
    # Where the kubelet signs in through a plugin, as on EKS, use a ServiceAccount instead. Its
    # token can patch the status of every Node.
    create: false
    # The API server's URL, as a node reaches it; the address of the kubernetes Service if empty.
    server: ""

# For the Prometheus Operator.
podMonitor:
  enabled: false
  interval: 60s
  labels: {}
rules:
  enabled: false
  labels: {}
# A ConfigMap for Grafana's sidecar.
dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

openshift:
  # SecurityContextConstraints that admit the pod.
  scc: false
