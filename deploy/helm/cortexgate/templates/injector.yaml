{{- $name := include "cortexgate.name" . }}
{{- $identity := include "cortexgate.identity" . | fromJson }}
{{- $minor := (semver .Capabilities.KubeVersion.Version).Minor }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "cortexgate.metadata" . | nindent 2 }}
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "cortexgate.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.injector.replicas }}
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels:
      {{- include "cortexgate.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "cortexgate.labels" . | nindent 8 }}
    spec:
      serviceAccountName: {{ $name }}
      # The injector calls the API server only to attest.
      automountServiceAccountToken: {{ $identity.enabled }}
      enableServiceLinks: false
      {{- with .Values.imagePullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      {{- with .Values.injector.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.injector.nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      {{- with .Values.injector.tolerations }}
      tolerations: {{ toJson . }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "cortexgate.selector" . | nindent 14 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: injector
          image: {{ required "set image to the one that you built from deploy/Dockerfile" .Values.image | quote }}
          args:
            - injector
            - --listen=[::]:8443
            - --cert=/etc/cortexgate/tls.crt
            - --key=/etc/cortexgate/tls.key
            - {{ printf "--image=%s" .Values.image | quote }}
            - --kube-version=1.{{ $minor }}
            {{- if $identity.enabled }}
            - --attester-key=/etc/cortexgate-attester/{{ int $identity.generation }}.key.json
            - --next-key=/etc/cortexgate-attester/{{ add1 $identity.generation }}.key.json
            - --url=https://{{ if .Values.webhook.url }}{{ (urlParse .Values.webhook.url).host }}{{ else }}{{ include "cortexgate.host" . }}{{ end }}
            - --ca=/etc/cortexgate/ca.crt
            - --revocations={{ $name }}-revocations
            - --lifetime={{ $identity.lifetime }}
            {{- end }}
            {{- $resources := .Values.sidecar.resources | default dict }}
            {{- range $resource := list "cpu" "memory" }}
            {{- range $bound := list "request" "limit" }}
            - --{{ $resource }}-{{ $bound }}={{ get (get $resources (print $bound "s") | default dict) $resource }}
            {{- end }}
            {{- end }}
          ports:
            - { name: https, containerPort: 8443 }
          readinessProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
            periodSeconds: 5
            timeoutSeconds: 3
          startupProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
            periodSeconds: 2
            timeoutSeconds: 3
            failureThreshold: 90
          livenessProbe:
            httpGet: { path: /healthz, port: https, scheme: HTTPS }
            timeoutSeconds: 3
            failureThreshold: 6
          lifecycle:
            # Keeps answering until the API server has seen this pod leave the Service.
            preStop:
              {{- if ge $minor 30 }}
              sleep: { seconds: 5 }
              {{- else }}
              exec: { command: [node, -e, 'setTimeout(() => {}, 5000)'] }
              {{- end }}
          resources: {{ toJson .Values.injector.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: certificate, mountPath: /etc/cortexgate, readOnly: true }
            {{- if $identity.enabled }}
            - { name: attester, mountPath: /etc/cortexgate-attester, readOnly: true }
            {{- end }}
      volumes:
        - name: certificate
          secret:
            secretName: {{ $name }}-{{ ternary "issued" "tls" .Values.certificate.certManager.enabled }}
        {{- if $identity.enabled }}
        - name: attester
          secret:
            secretName: {{ $identity.secret | default (print $name "-attester") }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "cortexgate.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "cortexgate.selector" . | nindent 4 }}
  ports:
    - { name: https, port: 443, targetPort: https }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "cortexgate.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "cortexgate.selector" . | nindent 6 }}
