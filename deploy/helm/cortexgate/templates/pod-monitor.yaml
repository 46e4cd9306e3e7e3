{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ .Release.Name }}-sidecars
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "cortexgate.labels" . | nindent 4 }}
    {{- with .Values.podMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  namespaceSelector: { any: true }
  selector:
    matchLabels:
      cortexgate/inject: 'true'
  podMetricsEndpoints:
    - port: cortexgate-adm
      path: /metrics
      interval: {{ .Values.podMonitor.interval }}
      relabelings:
        # The name that the alert rules expect.
        - { action: replace, targetLabel: job, replacement: cortexgate }
{{- end }}
