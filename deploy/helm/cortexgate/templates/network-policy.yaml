{{- $policy := .Values.networkPolicy }}
{{- range $policy.namespaces }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $.Release.Name }}-gateway-only
  namespace: {{ quote . }}
  labels:
    {{- include "cortexgate.labels" $ | nindent 4 }}
spec:
  podSelector:
    matchLabels:
      cortexgate/inject: 'true'
  policyTypes: [Ingress]
  ingress:
    - ports: [{ port: {{ $policy.proxyPort }}, protocol: TCP }]
      {{- with $policy.proxyFrom }}
      from: {{ toJson . }}
      {{- end }}
    {{- with $policy.adminFrom }}
    - ports: [{ port: {{ $policy.adminPort }}, protocol: TCP }]
      from: {{ toJson . }}
    {{- end }}
{{- end }}
