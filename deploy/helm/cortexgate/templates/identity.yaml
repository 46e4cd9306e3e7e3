{{- $identity := include "cortexgate.identity" . | fromJson }}
{{- if $identity.enabled }}
{{- $name := include "cortexgate.name" . }}
{{- if not $identity.secret }}
{{- $existing := dig "data" dict (lookup "v1" "Secret" .Release.Namespace (print $name "-attester")) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}-attester
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "cortexgate.labels" . | nindent 4 }}
data:
  {{- range list (int $identity.generation) (add1 $identity.generation) }}
  {{- $file := print . ".key.json" }}
  {{ $file }}: {{ get $existing $file | default (dict "domain" "cluster.saint" "private_key" (randBytes 32) | toJson | b64enc) }}
  {{- end }}
{{- end }}
---
# `cortexgate revoke --mesh` writes its data. The chart gives none, so that an upgrade or a rollback lifts no revocation.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}-revocations
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "cortexgate.labels" . | nindent 4 }}
    app.kubernetes.io/component: revocations
  annotations:
    helm.sh/resource-policy: keep
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "cortexgate.metadata" . | nindent 2 }}
rules:
  - { apiGroups: [''], resources: [configmaps], resourceNames: [{{ $name }}-revocations], verbs: [get] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "cortexgate.metadata" . | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }} }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}.{{ .Release.Namespace }}
  labels:
    {{- include "cortexgate.labels" . | nindent 4 }}
rules:
  - { apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ $name }}.{{ .Release.Namespace }}
  labels:
    {{- include "cortexgate.labels" . | nindent 4 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ $name }}.{{ .Release.Namespace }} }
subjects:
  - { kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote .Release.Namespace }} }
{{- end }}
