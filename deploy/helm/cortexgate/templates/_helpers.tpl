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

{{/* The identity values as JSON, with defaults, because an upgrade with --reuse-values may have none. */}}
{{- define "cortexgate.identity" -}}
{{ mergeOverwrite (dict "enabled" true "lifetime" "1h" "generation" 1 "secret" "") (.Values.identity | default dict) | toJson }}
{{- end }}

{{/* How the API server calls the injector. It takes the chart's context and the authority in base64, which may be empty. */}}
{{- define "cortexgate.clientConfig" -}}
{{- $chart := first . }}
{{- if $chart.Values.webhook.url -}}
url: {{ quote $chart.Values.webhook.url }}
{{- else -}}
service: { name: {{ include "cortexgate.name" $chart }}, namespace: {{ quote $chart.Release.Namespace }}, path: /inject }
{{- end }}
{{- with last . }}
caBundle: {{ . }}
{{- end }}
{{- end }}
