{{/*
The template of a pod, up to its containers. It takes (dict "root" $ "component" NAME), and may also have
"settings", the name of its --config file, "volumes", a list of further empty folders, "files", one of further Secrets, "claim" and "token".
*/}}
{{- define "medusa.pod" -}}
{{- $ := .root -}}
{{- $pods := $.Values.pods -}}
{{- $file := .settings | default "medusa.yml" -}}
{{- $files := include "medusa.settingFiles" $ | fromYaml -}}
{{- $taskPod := print $file ".pod" -}}
metadata:
  labels:
    {{- merge (include "medusa.selector" (list $ .component) | fromYaml) $pods.labels | toYaml | nindent 4 }}
  annotations:
    {{- $own := dict "checksum/settings" (print (get $files $file) (get $files $taskPod) | sha256sum) }}
    {{- if ne .component "watcher" }}{{ $_ := merge $own (dict "prometheus.io/scrape" "true" "prometheus.io/port" "9090") }}{{ end }}
    {{- /* EKS would otherwise give a cloud role's token to every container. */}}
    {{- if has "socket" (.volumes | default list) }}{{ $_ := set $own "eks.amazonaws.com/skip-containers" "interpreter,lend-binary,confd" }}{{ end }}
    {{- merge $own $pods.annotations | toYaml | nindent 4 }}
spec:
  {{- include "medusa.placement" $ | nindent 2 }}
  serviceAccountName: {{ include "medusa.name" $ }}-{{ .component }}
  topologySpreadConstraints:
    - maxSkew: 1
      topologyKey: kubernetes.io/hostname
      whenUnsatisfiable: ScheduleAnyway
      labelSelector:
        matchLabels: {{- include "medusa.selector" (list $ .component) | nindent 10 }}
  volumes:
    - name: settings
      configMap:
        name: {{ include "medusa.name" $ }}-settings
        items:
          - {key: {{ $file }}, path: medusa.yml}
          {{- if hasKey $files $taskPod }}
          - {key: {{ $taskPod }}, path: pod.yml}
          {{- end }}
    {{- range concat $.Values.secretFiles (.files | default list) | uniq }}
    - {name: secret-{{ sha256sum . | trunc 12 }}, secret: {secretName: {{ quote . }}}}
    {{- end }}
    {{- range prepend (.volumes | default list) "tmp" }}
    - {name: {{ . }}, emptyDir: {}}
    {{- end }}
    {{- with .claim }}
    - {name: home, persistentVolumeClaim: {claimName: {{ quote . }}}}
    {{- end }}
    {{- if .token }}
    # Mounted by hand, since Kubernetes would give it to the interpreter too.
    - name: token
      projected:
        sources:
          - serviceAccountToken: {path: token, expirationSeconds: 3600}
          - configMap: {name: kube-root-ca.crt, items: [{key: ca.crt, path: ca.crt}]}
          - downwardAPI: {items: [{path: namespace, fieldRef: {fieldPath: metadata.namespace}}]}
    {{- end }}
{{- end -}}

{{- define "medusa.placement" -}}
automountServiceAccountToken: false
# They would be named MEDUSA_..., as settings are.
enableServiceLinks: false
{{- range $key, $value := pick .Values.pods "securityContext" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- if $value }}
{{ $key }}: {{ toJson $value }}
{{- end }}
{{- end }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ quote . }}
  {{- end }}
{{- end }}
{{- end -}}

{{- define "medusa.confined" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
terminationMessagePolicy: FallbackToLogsOnError
{{- end -}}

{{/*
One of Medusa's containers, ending in its list of mounts. It takes (dict "root" $ "name" COMMAND "args" LIST "resources" MAP
"keys" LIST), where the keys are those of the Secret that it may have. It may also have "files", as its pod does, and "paths",
a map of flags that are given as variables, so that `kubectl exec` of doctor or db finds them.
*/}}
{{- define "medusa.container" -}}
{{- $ := .root -}}
name: {{ .name }}
image: {{ include "medusa.image" $ | quote }}
imagePullPolicy: {{ $.Values.image.pullPolicy }}
command: [medusa, {{ .name }}]
args: {{ toJson .args }}
resources: {{ toJson .resources }}
{{ include "medusa.confined" . }}
env:
  - {name: HOME, value: /tmp}
  - {name: MEDUSA_CONFIG, value: /etc/medusa/settings/medusa.yml}
  - {name: MEDUSA_ADVERTISE_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
  {{- range $flag, $path := .paths }}
  - {name: MEDUSA_{{ replace "-" "_" $flag | upper }}, value: {{ $path }}}
  {{- end }}
  {{- range .keys }}
  - name: {{ if not (hasPrefix "aws-" .) }}MEDUSA_{{ end }}{{ replace "-" "_" . | upper }}
    valueFrom:
      secretKeyRef:
        name: {{ quote $.Values.secret }}
        key: {{ . }}
        optional: {{ not (and (eq $.Values.profile "cluster") (has . (list "database" "broker" "secret-key"))) }}
  {{- end }}
  {{- range $.Values.env }}
  - {{ toJson . }}
  {{- end }}
volumeMounts:
  - {name: settings, mountPath: /etc/medusa/settings, readOnly: true}
  - {name: tmp, mountPath: /tmp}
  {{- range concat $.Values.secretFiles (.files | default list) | uniq }}
  - {name: secret-{{ sha256sum . | trunc 12 }}, mountPath: {{ print "/etc/medusa/secrets/" . | quote }}, readOnly: true}
  {{- end }}
{{- end -}}

{{- define "medusa.memberKeys" -}}
database broker secret-key zookeeper-auth aws-access-key-id aws-secret-access-key
{{- end -}}

{{/* It takes (list PORT READY_PATH). A process listens once it has reached the database. */}}
{{- define "medusa.probes" -}}
startupProbe: {httpGet: {path: /healthz, port: {{ first . }}}, periodSeconds: 1, failureThreshold: 300}
livenessProbe: {httpGet: {path: /healthz, port: {{ first . }}}, timeoutSeconds: 5, failureThreshold: 6}
{{- with last . }}
readinessProbe: {httpGet: {path: {{ . }}, port: {{ first $ }}}, periodSeconds: 3, timeoutSeconds: 3}
{{- end }}
{{- end -}}

{{/* A pod is replaced only once its successor is ready. It takes (list $ COMPONENT). */}}
{{- define "medusa.rolling" -}}
selector:
  matchLabels: {{- include "medusa.selector" . | nindent 4 }}
strategy:
  rollingUpdate: {maxUnavailable: 0, maxSurge: 100%}
{{- end -}}

{{/* What each Deployment has beside it. It takes (list $ COMPONENT). */}}
{{- define "medusa.companions" -}}
{{- $ := first . -}}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "medusa.metadata" . | nindent 2 }}
  annotations: {{ eq (last .) "watcher" | ternary dict $.Values.serviceAccountAnnotations | toJson }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {{- include "medusa.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{- include "medusa.selector" . | nindent 6 }}
{{- end -}}
