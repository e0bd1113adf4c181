{{/* The pod template of an environment's tasks, as YAML. It takes (list $ ENVIRONMENT). */}}
{{- define "medusa.taskPod" -}}
{{- $v := (first .).Values -}}
{{- $e := last . -}}
{{- $pod := deepCopy ($e.podTemplate | default dict) -}}
{{- if $e.restricted -}}
{{- $spec := $pod.spec | default dict -}}
{{- /* The node refuses runAsNonRoot for an image whose user is root or is a name, unless the pod gives a number. */ -}}
{{- $user := dict -}}
{{- if $v.airflow.image -}}
{{- $user = pick ($v.airflow.securityContext | default dict) "runAsUser" "runAsGroup" -}}
{{- else if ($v.pods.securityContext | default dict).runAsUser -}}
{{- $user = dict "runAsUser" $v.pods.securityContext.runAsUser "runAsGroup" 0 -}}
{{- end -}}
{{- $security := dict "runAsNonRoot" true "seccompProfile" (dict "type" "RuntimeDefault") -}}
{{- range $layer := list $user ($spec.securityContext | default dict) }}{{ range $field, $value := $layer }}{{ $_ := set $security $field $value }}{{ end }}{{ end -}}
{{- $_ := set $spec "securityContext" $security -}}
{{- $_ = set $spec "containers" ($spec.containers | default (list (dict "name" "base"))) -}}
{{- range $container := concat $spec.containers ($spec.initContainers | default list) -}}
{{- $confined := dict "allowPrivilegeEscalation" false "capabilities" (dict "drop" (list "ALL")) -}}
{{- range $field, $value := $container.securityContext }}{{ $_ := set $confined $field $value }}{{ end -}}
{{- $_ := set $container "securityContext" $confined -}}
{{- end -}}
{{- $_ = set $pod "spec" $spec -}}
{{- end -}}
{{- toYaml $pod -}}
{{- end -}}
