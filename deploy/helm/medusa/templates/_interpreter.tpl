{{/* The pod needs the volumes of medusa.interpreterVolumes, and the Secrets of interpreter.secretFiles. */}}
{{- define "medusa.interpreter" -}}
{{- include "medusa.checkInterpreterSecrets" . -}}
{{- $own := $.Values.interpreter -}}
{{- $airflow := $.Values.airflow -}}
{{- $image := $own.image | default $airflow.image -}}
{{- if $image -}}
- name: lend-binary
  image: {{ include "medusa.image" $ | quote }}
  imagePullPolicy: {{ $.Values.image.pullPolicy }}
  command: [cp, /usr/local/bin/medusa, /opt/medusa/medusa]
  resources: {{ toJson $own.resources }}
  {{- include "medusa.confined" . | nindent 2 }}
  volumeMounts: [{name: binary, mountPath: /opt/medusa}]
{{ end -}}
- name: interpreter
  restartPolicy: Always
  image: {{ $image | default (include "medusa.image" $) | quote }}
  {{- if not $image }}
  imagePullPolicy: {{ $.Values.image.pullPolicy }}
  {{- end }}
  {{- if $airflow.image }}
  # A file that reads /opt/airflow/dags while it loads must find the live folder, and not a copy that was built into the image.
  # No volume can be mounted for that, since the folder is a link that moves with each commit.
  command:
    - /bin/sh
    - -c
    - |
      live=/var/lib/medusa/git/dags
      if [ -d /opt/airflow ]; then
        rm -rf /opt/airflow/dags 2>/dev/null || mv /opt/airflow/dags /opt/airflow/dags.of-the-image
        ln -sT $live /opt/airflow/dags || echo "While files load, /opt/airflow/dags is not the DAG folder: this user cannot write /opt/airflow." >&2
        [ -e /opt/airflow/include ] || ln -sT $live/../include /opt/airflow/include
      fi
      exec /opt/medusa/medusa interpreter "$@"
    - interpreter
  {{- else }}
  command: [{{ if $image }}/opt/medusa/{{ end }}medusa, interpreter]
  {{- end }}
  {{- $args := list "--socket=/run/medusa/python" (print "--python=" $own.python) (print "--log-format=" (get $.Values.settings "log-format" | default "text")) }}
  {{- with $airflow.runtime | default (get $.Values.settings "runtime") }}{{ $args = append $args (print "--runtime=" .) }}{{ end }}
  args: {{ toJson $args }}
  resources: {{ toJson $own.resources }}
  {{- $env := list }}
  {{- if $airflow.image }}
  # The image keeps its own user and HOME, under which its packages lie. Airflow writes in AIRFLOW_HOME as it is imported,
  # and a volume there would hide the image's airflow.cfg. The pod's fsGroup lets the scheduler use the socket.
  securityContext:
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
    {{- range $key, $value := $airflow.securityContext }}
    {{ $key }}: {{ toJson $value }}
    {{- end }}
  terminationMessagePolicy: FallbackToLogsOnError
  {{- else }}
  {{- include "medusa.confined" . | nindent 2 }}
  {{- $env = list (dict "name" "HOME" "value" "/tmp") }}
  {{- end }}
  {{- $overridden := dict }}
  {{- range $own.env }}{{ $_ := set $overridden .name true }}{{ end }}
  {{- range $name, $value := $airflow.env }}
  {{- /* Kubernetes would expand $(NAME), and tasks get the value as it is. */}}
  {{- if not (hasKey $overridden $name) }}{{ $env = append $env (dict "name" $name "value" (replace "$" "$$" $value)) }}{{ end }}
  {{- end }}
  env: {{ concat $env $own.env | toJson }}
  {{- with $own.secrets }}
  envFrom:
    {{- range . }}
    - secretRef: {name: {{ quote . }}}
    {{- end }}
  {{- end }}
  volumeMounts:
    - {name: interpreter-tmp, mountPath: /tmp}
    - {name: binary, mountPath: /opt/medusa, readOnly: true}
    - {name: socket, mountPath: /run/medusa}
    - {name: git, mountPath: /var/lib/medusa/git, readOnly: true}
    - {name: code, mountPath: /var/lib/medusa/code, readOnly: true}
    {{- range uniq $own.secretFiles }}
    - {name: secret-{{ sha256sum . | trunc 12 }}, mountPath: {{ print "/etc/medusa/secrets/" . | quote }}, readOnly: true}
    {{- end }}
{{- end -}}

{{- define "medusa.interpreterVolumes" -}}
interpreter-tmp binary socket git code
{{- end -}}

{{/* Whoever can merge a DAG can read all that the interpreter has. */}}
{{- define "medusa.checkInterpreterSecrets" -}}
{{- $v := .Values -}}
{{- $control := concat (list $v.secret $v.ingress.tlsSecret) $v.image.pullSecrets $v.secretFiles $v.git.secretFiles $v.scheduler.secretFiles -}}
{{- range include "medusa.environments" . | fromYaml }}{{ $control = concat $control .secretFiles }}{{ end -}}
{{- range $v.env }}{{ $control = append $control (dig "valueFrom" "secretKeyRef" "name" "" .) }}{{ end -}}
{{- $inEnv := list -}}
{{- range $v.interpreter.env }}{{ $inEnv = append $inEnv (dig "valueFrom" "secretKeyRef" "name" "" .) }}{{ end -}}
{{- range $key, $names := dict "secrets" $v.interpreter.secrets "secretFiles" $v.interpreter.secretFiles "env" $inEnv -}}
{{- range compact $names -}}
{{- if has . $control -}}
{{- fail (printf "interpreter.%s: DAG files could read the Secret %s, which the control plane uses; give the interpreter a Secret of its own" $key .) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}
