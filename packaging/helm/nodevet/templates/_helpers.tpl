{{- define "nodevet.name" -}}
{{ contains "nodevet" .Release.Name | ternary .Release.Name (printf "%s-nodevet" .Release.Name) | trunc 63 | trimSuffix "-" }}
{{- end }}

{{- define "nodevet.selector" -}}
app.kubernetes.io/name: nodevet
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "nodevet.metadata" -}}
name: {{ include "nodevet.name" . }}
namespace: {{ .Release.Namespace }}
labels:
  {{- include "nodevet.selector" . | nindent 2 }}
{{- end }}

{{- define "nodevet.address" -}}
{{ .Values.metrics.address | default (ternary "0.0.0.0" "127.0.0.1" .Values.podMonitor.enabled) }}
{{- end }}

{{- define "nodevet.server" -}}
{{- $own := dig "spec" "clusterIP" "" (lookup "v1" "Service" "default" "kubernetes") }}
{{- $own = and $own (printf (contains ":" $own | ternary "https://[%s]" "https://%s") $own) }}
{{- .Values.conditions.rbac.server | default $own | required "set conditions.rbac.server" }}
{{- end }}
