{{- $name := include "cortexgate.name" . }}
{{- $certManager := .Values.certificate.certManager.enabled }}
{{- $pems := dict }}
{{- if not $certManager }}
{{- /* The Secret and the webhook share this file so that both get the same certificate. */}}
{{- $host := include "cortexgate.calledAs" . }}
{{- $existing := lookup "v1" "Secret" .Release.Namespace (print $name "-tls") }}
{{- if eq (dig "metadata" "annotations" "cortexgate/host" "" $existing) $host }}
{{- $pems = $existing.data }}
{{- else }}
{{- $days := int .Values.certificate.days }}
{{- $byAddress := not (empty (include "cortexgate.calledByAddress" .)) }}
{{- $authority := genCA (print $name "-ca") $days }}
{{- $leaf := genSignedCert $name (ternary (list $host) list $byAddress) (ternary list (list $host) $byAddress) $days $authority }}
{{- $pems = dict "ca.crt" (b64enc $authority.Cert) "tls.crt" (b64enc $leaf.Cert) "tls.key" (b64enc $leaf.Key) }}
{{- end }}
apiVersion: v1
kind: Secret
type: kubernetes.io/tls
metadata:
  name: {{ $name }}-tls
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "cortexgate.labels" . | nindent 4 }}
  annotations:
    cortexgate/host: {{ quote $host }}
data:
  {{- toYaml $pems | nindent 2 }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: {{ $name }}.{{ .Release.Namespace }}
  labels:
    {{- include "cortexgate.labels" . | nindent 4 }}
  {{- if $certManager }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $name }}
  {{- end }}
webhooks:
  - name: {{ include "cortexgate.host" . }}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    # Runs again after other webhooks, one of which may have added a container that mounts the gateway's keys.
    reinvocationPolicy: IfNeeded
    timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
    clientConfig:
      {{- include "cortexgate.clientConfig" (list . (get $pems "ca.crt")) | nindent 6 }}
    rules:
      - apiGroups: ['']
        apiVersions: [v1]
        resources: [pods]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    {{- with .Values.webhook.namespaceSelector }}
    namespaceSelector: {{ toJson . }}
    {{- end }}
    # Only labelled pods depend on the injector. An invalid value such as "yes" matches too, so that it is refused.
    objectSelector:
      matchExpressions:
        - { key: cortexgate/inject, operator: Exists }
        - { key: cortexgate/inject, operator: NotIn, values: ['false'] }
    matchConditions:
      - name: created-or-newly-labelled
        expression: >-
          request.operation == 'CREATE' || !has(oldObject.metadata.labels) ||
          !('cortexgate/inject' in oldObject.metadata.labels) || oldObject.metadata.labels['cortexgate/inject'] == 'false'
---
# Shows `kubectl apply` what is wrong with a workload's pods. Workloads can still be changed while the injector is down.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: {{ $name }}.{{ .Release.Namespace }}
  labels:
    {{- include "cortexgate.labels" . | nindent 4 }}
  {{- if $certManager }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/{{ $name }}
  {{- end }}
webhooks:
  - name: {{ include "cortexgate.host" . }}
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    timeoutSeconds: {{ .Values.webhook.timeoutSeconds }}
    clientConfig:
      {{- include "cortexgate.clientConfig" (list . (get $pems "ca.crt")) | nindent 6 }}
    rules:
      - apiGroups: [apps, batch]
        apiVersions: [v1]
        resources: [deployments, statefulsets, daemonsets, jobs, cronjobs]
        operations: [CREATE, UPDATE]
        scope: Namespaced
    {{- with .Values.webhook.namespaceSelector }}
    namespaceSelector: {{ toJson . }}
    {{- end }}
    matchConditions:
      - name: labelled
        expression: >-
          [object, has(object.spec.jobTemplate) ? object.spec.jobTemplate.spec.template : object.spec.template].exists(part,
          has(part.metadata) && has(part.metadata.labels) && 'cortexgate/inject' in part.metadata.labels)
