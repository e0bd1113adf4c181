{{- if eq .Values.profile "small" }}
{{- $me := list $ "web" }}
{{- $claim := .Values.small.existingClaim | default (print (include "medusa.name" .) "-home") }}
{{- $files := concat .Values.git.secretFiles .Values.scheduler.secretFiles }}
{{- range include "medusa.environments" . | fromYaml }}{{ $files = concat $files .secretFiles }}{{ end }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "medusa.metadata" $me | nindent 2 }}
spec:
  replicas: 1
  selector:
    matchLabels: {{- include "medusa.selector" $me | nindent 6 }}
  # One process uses a home at a time. Jobs run on meanwhile.
  strategy: {type: Recreate}
  template:
    {{- include "medusa.pod" (dict "root" $ "component" "web" "settings" "web.yml" "files" (concat $files .Values.interpreter.secretFiles) "claim" $claim "token" true "volumes" (include "medusa.interpreterVolumes" . | splitList " ")) | nindent 4 }}
      initContainers: {{- include "medusa.interpreter" . | nindent 8 }}
      containers:
        - ports: [{name: http, containerPort: 8080}, {name: metrics, containerPort: 9090}]
          {{- /* /readyz fails while git is down, when people and tasks still need the web. */}}
          {{- include "medusa.probes" (list "http" "/healthz") | nindent 10 }}
          {{- $args := list "--listen=:8080" "--metrics-listen=:9090" }}
          {{- $paths := dict "home" "/var/lib/medusa" "interpreter" "/run/medusa/python" }}
          {{- $keys := splitList " " "secret-key admin-password oidc-client-secret git-token webhook-secret aws-access-key-id aws-secret-access-key" }}
          {{- include "medusa.container" (dict "root" $ "name" "standalone" "args" $args "paths" $paths "files" $files "resources" .Values.small.resources "keys" $keys) | nindent 10 }}
            - {name: home, mountPath: /var/lib/medusa}
            - {name: git, mountPath: /var/lib/medusa/git}
            - {name: code, mountPath: /var/lib/medusa/code}
            - {name: socket, mountPath: /run/medusa, readOnly: true}
            - {name: token, mountPath: /var/run/secrets/kubernetes.io/serviceaccount, readOnly: true}
{{ include "medusa.companions" $me }}
{{- if not .Values.small.existingClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "medusa.metadata" (list $ "home") | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.small.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources: {requests: {storage: {{ quote .Values.small.storage }}}}
{{- end }}
{{- end }}
