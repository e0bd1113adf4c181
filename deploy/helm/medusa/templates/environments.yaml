{{- $made := dict }}
{{- range $name, $e := include "medusa.environments" . | fromYaml }}
{{- if and $e.createNamespace (not (hasKey $made $e.namespace)) }}
{{- $_ := set $made $e.namespace true }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote $e.namespace }}
  # It comes to hold a team's Secrets and running Jobs.
  annotations: {helm.sh/resource-policy: keep}
{{- end }}
{{- range $namespace := $e.namespaces }}
{{- $worker := print (include "medusa.name" $) "-" $e.component }}
{{- if not $e.serviceAccount }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "medusa.metadata" (list $ (print "task-" $name)) | nindent 2 }}
  namespace: {{ quote $namespace }}
automountServiceAccountToken: false
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "medusa.metadata" (list $ $e.component) | nindent 2 }}
  namespace: {{ quote $namespace }}
rules:
  - {apiGroups: [batch], resources: [jobs], verbs: [create, get, list, watch, patch, delete]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, patch, delete, create]} # create is for the doctor's dry run
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [list, watch]}
  - {apiGroups: [""], resources: [limitranges], verbs: [list]}
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "medusa.metadata" (list $ $e.component) | nindent 2 }}
  namespace: {{ quote $namespace }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $worker }}}
subjects: [{kind: ServiceAccount, name: {{ $worker }}, namespace: {{ quote $.Release.Namespace }}}]
{{- end }}
{{- end }}
