# An agent that only its gateway can reach, and Prometheus. See docs/deploy.md.
name: cortexgate

services:
  agent:
    image: ${AGENT_IMAGE:?name the image of your agent}
    restart: unless-stopped
    # No published port, and no network that anything but the gateway joins.
    networks: [guarded]

  gateway:
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    restart: unless-stopped
    environment:
      CORTEXGATE_UPSTREAM: http://agent:${AGENT_PORT:-8000}
    ports:
      - ${GATEWAY_ADDRESS:-127.0.0.1:8080}:8080
      - 127.0.0.1:9901:9901
    volumes:
      # A folder, not the file: an editor that replaces the file would leave the container with the old one.
      - ${CONFIG_FOLDER:?name the folder that holds cortexgate.yaml}:/etc/cortexgate:ro
      - state:/var/lib/cortexgate
    networks: [front, guarded]
    read_only: true
    cap_drop: [ALL]
    security_opt: ['no-new-privileges:true']
    # Longer than limits.drain_timeout.
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:9901/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
      interval: 10s
      timeout: 5s

  prometheus:
    image: docker.io/prom/prometheus:v3.5.0
    restart: unless-stopped
    ports:
      - 127.0.0.1:9090:9090
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../monitoring/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - metrics:/prometheus
    networks: [front]
    read_only: true
    cap_drop: [ALL]
    security_opt: ['no-new-privileges:true']

networks:
  front: {}
  guarded:
    internal: true

volumes:
  state: {}
  metrics: {}
