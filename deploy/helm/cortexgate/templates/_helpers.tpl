{{- define "cortexgate.name" -}}
{{ .Release.Name | trunc 45 | trimSuffix "-" }}-injector
{{- end }}

{{- define "cortexgate.host" -}}
{{ include "cortexgate.name" . }}.{{ .Release.Namespace }}.svc
{{- end }}

{{- define "cortexgate.selector" -}}
app.kubernetes.io/name: cortexgate-injector
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "cortexgate.labels" -}}
{{ include "cortexgate.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "cortexgate.metadata" -}}
name: {{ include "cortexgate.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "cortexgate.labels" . | nindent 2 }}
{{- end }}

{{/* The name or address that the API server calls, which the certificate must carry. */}}
{{- define "cortexgate.calledAs" -}}
{{- if .Values.webhook.url }}{{ (urlParse .Values.webhook.url).hostname }}{{ else }}{{ include "cortexgate.host" . }}{{ end }}
{{- end }}

{{- define "cortexgate.calledByAddress" -}}
{{- if regexMatch "^[0-9.]+$|:" (include "cortexgate.calledAs" .) }}true{{ end }}
{{- end }}
