# Only for nodes whose kubelet signs in through a plugin, as on EKS. Its token goes to every such
# node, so it has an account of its own.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nodevet-node
  namespace: kube-system
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: nodevet-node
  namespace: kube-system
  annotations:
    kubernetes.io/service-account.name: nodevet-node
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nodevet-node-agent
rules:
  # node.registered, node.roles
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
  # cluster.conditions. RBAC cannot narrow these to one Node: remove them unless you use it.
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nodevet-node-agent
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: nodevet-node-agent
subjects:
  - kind: ServiceAccount
    name: nodevet-node
    namespace: kube-system
