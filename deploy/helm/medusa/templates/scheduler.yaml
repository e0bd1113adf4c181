{{- if eq .Values.profile "cluster" }}
{{- $me := list $ "scheduler" }}
{{- $folder := "/var/lib/medusa/git/dags" }}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "medusa.metadata" $me | nindent 2 }}
spec:
  replicas: {{ .Values.scheduler.replicas }}
  {{- include "medusa.rolling" $me | nindent 2 }}
  template:
    {{- include "medusa.pod" (dict "root" $ "component" "scheduler" "files" (concat .Values.git.secretFiles .Values.scheduler.secretFiles .Values.interpreter.secretFiles) "volumes" (include "medusa.interpreterVolumes" . | print "home " | splitList " ")) | nindent 4 }}
      initContainers:
        {{- include "medusa.interpreter" . | nindent 8 }}
        # It has no readiness probe: a scheduler that has its folder is of use while git is down.
        - restartPolicy: Always
          {{- include "medusa.probes" (list 9091 "") | nindent 10 }}
          {{- include "medusa.container" (dict "root" $ "name" "confd" "args" (list "--listen=:9091") "paths" (dict "dags-folder" $folder) "files" .Values.git.secretFiles "resources" .Values.confd.resources "keys" (list "git-token" "etcd-password")) | nindent 10 }}
            - {name: git, mountPath: /var/lib/medusa/git}
      containers:
        - ports: [{name: metrics, containerPort: 9090}]
          {{- include "medusa.probes" (list "metrics" "/readyz") | nindent 10 }}
          {{- $paths := dict "dags-folder" $folder "home" "/var/lib/medusa" "interpreter" "/run/medusa/python" }}
          {{- include "medusa.container" (dict "root" $ "name" "scheduler" "args" (list "--listen=:9090") "paths" $paths "files" .Values.scheduler.secretFiles "resources" .Values.scheduler.resources "keys" (include "medusa.memberKeys" . | splitList " ")) | nindent 10 }}
            - {name: home, mountPath: /var/lib/medusa}
            - {name: git, mountPath: /var/lib/medusa/git, readOnly: true}
            - {name: code, mountPath: /var/lib/medusa/code}
            - {name: socket, mountPath: /run/medusa, readOnly: true}
{{ include "medusa.companions" $me }}
{{- end }}
