{{- $name := include "nodevet.name" . }}
{{- $account := and .Values.conditions.enabled .Values.conditions.rbac.create }}
{{- $address := include "nodevet.address" . }}
{{- $hasField := semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}
{{- /* readOnly holds for one mount only, so each of the usual ones is named. */}}
{{- $mounts := dict "host" "/" "dev" "/dev" "etc" "/etc" "proc" "/proc" "run" "/run" "sys" "/sys" "var" "/var" }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  {{- include "nodevet.metadata" . | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "nodevet.selector" . | nindent 6 }}
  updateStrategy:
    rollingUpdate:
      maxUnavailable: 10%
  template:
    metadata:
      labels:
        {{- include "nodevet.selector" . | nindent 8 }}
      annotations:
        checksum/config: {{ include (print .Template.BasePath "/config.yaml") . | sha256sum }}
        {{- if not $hasField }}
        container.apparmor.security.beta.kubernetes.io/nodevet: unconfined
        {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      hostPID: true
      hostNetwork: true
      hostIPC: {{ .Values.hostIPC }}
      terminationGracePeriodSeconds: 5
      priorityClassName: {{ quote .Values.priorityClassName }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      containers:
        - name: nodevet
          image: {{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [--host=/host, --config=/etc/nodevet/config.toml]
          ports:
            - {name: metrics, containerPort: {{ .Values.metrics.port }}}
          readinessProbe:
            periodSeconds: 10
            timeoutSeconds: 5
            httpGet: &health
              host: {{ has $address (list "0.0.0.0" "::") | ternary "127.0.0.1" $address | quote }}
              path: /healthz
              port: metrics
          livenessProbe:
            initialDelaySeconds: 120
            periodSeconds: 60
            timeoutSeconds: 10
            httpGet: *health
          resources: {{ toJson .Values.resources }}
          securityContext:
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
              add: {{ toJson .Values.capabilities }}
            seccompProfile: {type: RuntimeDefault}
            seLinuxOptions: {type: spc_t}
            {{- if $hasField }}
            appArmorProfile: {type: Unconfined}
            {{- end }}
          # Without propagation the pod would hold on to volumes that the host has unmounted.
          volumeMounts:
            {{- range $volume, $path := $mounts }}
            - {name: {{ $volume }}, mountPath: {{ clean (print "/host" $path) }}, readOnly: true, mountPropagation: HostToContainer}
            {{- end }}
            - {name: state, mountPath: /host{{ .Values.stateDir }}}
            - {name: config, mountPath: /etc/nodevet, readOnly: true}
            {{- if $account }}
            - {name: account, mountPath: /host{{ .Values.stateDir }}/account, readOnly: true}
            {{- end }}
      volumes:
        {{- range $volume, $path := $mounts }}
        - {name: {{ $volume }}, hostPath: {path: {{ $path }}, type: Directory}}
        {{- end }}
        - {name: state, hostPath: {path: {{ .Values.stateDir }}, type: DirectoryOrCreate}}
        - name: config
          configMap:
            name: {{ $name }}
            items:
              - {key: config.toml, path: config.toml}
              - {key: values.toml, path: config.d/values.toml}
        {{- if $account }}
        - name: account
          projected:
            sources:
              - serviceAccountToken: {path: token}
              - configMap: {name: kube-root-ca.crt}
              - configMap: {name: {{ $name }}, items: [{key: kubeconfig, path: kubeconfig}]}
        {{- end }}
