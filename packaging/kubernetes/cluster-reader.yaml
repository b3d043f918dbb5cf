# For the one host that runs cluster.selectors and azure.storage-class. Other nodes need no role:
# they use their kubelet's credentials. docs/cluster.md shows how to make the kubeconfig.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: nodevet
  namespace: kube-system
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  name: nodevet
  namespace: kube-system
  annotations:
    kubernetes.io/service-account.name: nodevet
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: nodevet-cluster-reader
rules:
  # cluster.selectors
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get]
  - apiGroups: [""]
    resources: [nodes]
    # `get` is for this host's own Node, where its kubelet signs in through a plugin.
    verbs: [get, list]
  - apiGroups: [apps]
    resources: [deployments]
    verbs: [list]
  - apiGroups: [apps.openshift.io]
    resources: [deploymentconfigs]
    verbs: [list]
  # azure.storage-class
  - apiGroups: [storage.k8s.io]
    resources: [storageclasses]
    verbs: [list]
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: nodevet-cluster-reader
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: nodevet-cluster-reader
subjects:
  - kind: ServiceAccount
    name: nodevet
    namespace: kube-system
