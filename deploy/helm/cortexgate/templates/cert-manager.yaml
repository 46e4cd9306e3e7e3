{{- if .Values.certificate.certManager.enabled }}
{{- $name := include "cortexgate.name" . }}
{{- $issuer := .Values.certificate.certManager.issuerRef }}
{{- if not $issuer }}
{{- $issuer = dict "name" $name }}
# A long-lived authority signs the certificate, so that a renewal does not change what the API server trusts.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: {{ $name }}-root
  namespace: {{ .Release.Namespace | quote }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: {{ $name }}-ca
  namespace: {{ .Release.Namespace | quote }}
spec:
  isCA: true
  commonName: {{ $name }}-ca
  secretName: {{ $name }}-ca
  duration: {{ mul .Values.certificate.days 24 }}h
  privateKey: { rotationPolicy: Never }
  issuerRef: { name: {{ $name }}-root }
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "cortexgate.metadata" . | nindent 2 }}
spec:
  ca: { secretName: {{ $name }}-ca }
{{- end }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "cortexgate.metadata" . | nindent 2 }}
spec:
  secretName: {{ $name }}-issued
  {{ if include "cortexgate.calledByAddress" . }}ipAddresses{{ else }}dnsNames{{ end }}: [{{ include "cortexgate.calledAs" . | quote }}]
  issuerRef: {{ toJson $issuer }}
{{- end }}
