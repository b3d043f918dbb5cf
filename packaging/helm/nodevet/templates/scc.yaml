{{- if .Values.openshift.scc }}
apiVersion: security.openshift.io/v1
kind: SecurityContextConstraints
metadata:
  name: {{ include "nodevet.name" . }}
users: ["system:serviceaccount:{{ .Release.Namespace }}:{{ include "nodevet.name" . }}"]
allowHostDirVolumePlugin: true
allowHostIPC: {{ .Values.hostIPC }}
allowHostNetwork: true
allowHostPID: true
allowHostPorts: true
allowPrivilegeEscalation: false
allowPrivilegedContainer: false
allowedCapabilities: {{ toJson .Values.capabilities }}
requiredDropCapabilities: [ALL]
readOnlyRootFilesystem: true
runAsUser: {type: RunAsAny}
seLinuxContext: {type: RunAsAny}
fsGroup: {type: RunAsAny}
supplementalGroups: {type: RunAsAny}
seccompProfiles: [runtime/default]
volumes: [configMap, hostPath, projected]
{{- end }}
