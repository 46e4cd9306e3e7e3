# Required: the image that you built from deploy/Dockerfile, with its tag or digest. It runs the injector and the sidecars.
image: ''
# For the injector. A pod pulls its sidecar with its own secrets.
imagePullSecrets: []

sidecar:
  # Defaults, which a pod's annotations override. Only cpu and memory are read. docs/performance.md gives the reasons.
  resources:
    requests: { cpu: 100m, memory: 160Mi }
    limits: { memory: 512Mi }

injector:
  replicas: 2
  resources:
    requests: { cpu: 20m, memory: 96Mi }
    limits: { memory: 256Mi }
  priorityClassName: ''
  nodeSelector: {}
  tolerations: []

identity:
  # The injector vouches for the service account of each pod that has the annotation cortexgate/identity. Without this it
  # has no role and no token.
  enabled: true
  # How long a document lasts, and so how long running pods can call while the injector is down.
  lifetime: 1h
  # The key of this number signs, and the next one is published beside it. Add 1 to rotate.
  generation: 1
  # A Secret of yours with both keys, as 1.key.json and 2.key.json. By default the chart makes one, and upgrades keep it.
  secret: ''

webhook:
  timeoutSeconds: 10
  # In a namespace that this leaves out, a pod that opts in starts without a gateway.
  namespaceSelector: {}
  # For an injector outside the cluster, as in https://HOST:8443/inject. By default the API server and
  # the sidecars call the Service.
  url: ''

certificate:
  # How long the chart's own certificate lasts. Upgrades keep it.
  days: 3650
  certManager:
    # Let cert-manager issue and renew it instead.
    enabled: false
    # An issuer of yours that fills in ca.crt. By default the chart makes one.
    issuerRef: {}

networkPolicy:
  # In these namespaces, pods that opt in take connections on the gateway's ports alone.
  namespaces: []
  # Who may call the proxy port, as NetworkPolicy peers. By default, anyone.
  proxyFrom: []
  # Who may call the admin port, such as Prometheus. By default, nobody.
  adminFrom: []
  # Change these if your pods set cortexgate/proxy-port or cortexgate/admin-port.
  proxyPort: 15080
  adminPort: 15901

podMonitor:
  # Has the Prometheus Operator scrape every sidecar.
  enabled: false
  labels: {}
  interval: 30s
