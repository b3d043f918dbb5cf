{{- $address := include "nodevet.address" . }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "nodevet.metadata" . | nindent 2 }}
data:
  config.toml: |
    state_dir = {{ quote .Values.stateDir }}
    metrics.listen = "{{ contains ":" $address | ternary (printf "[%s]" $address) $address }}:{{ .Values.metrics.port }}"
    {{- if .Values.conditions.enabled }}
    cluster.enabled = true
    cluster.conditions = true
    {{- if .Values.conditions.rbac.create }}
    cluster.kubeconfig = "{{ .Values.stateDir }}/account/kubeconfig"
    skip = ["cluster", "azure.storage-class"]
    {{- end }}
    {{- end }}
  values.toml: {{ quote .Values.config }}
  {{- if and .Values.conditions.enabled .Values.conditions.rbac.create }}
  kubeconfig: |
    current-context: c
    contexts: [{name: c, context: {cluster: c, user: c}}]
    clusters: [{name: c, cluster: {server: {{ include "nodevet.server" . | quote }}, certificate-authority: ca.crt}}]
    users: [{name: c, user: {tokenFile: token}}]
  {{- end }}
