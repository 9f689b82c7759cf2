# showsay for a lab. docs/operations.md is the manual.
name: showsay

x-locked: &locked
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: json-file
    options: {max-size: 10m, max-file: "5"}

x-environment: &environment
  SHOWSAY_LOG: ${SHOWSAY_LOG:-info}
  SHOWSAY_MODELS: /cache/models,${SHOWSAY_MODELS:-}
  HF_HUB_OFFLINE: "1"

x-scratch: &scratch
  type: tmpfs
  target: /tmp

x-service: &service
  <<: *locked
  user: "10001:10001"
  init: true
  environment: *environment
  networks: [inside]
  volumes: [*scratch]
  stop_grace_period: 30s
  healthcheck:
    test: [CMD, curl, --fail, --silent, --noproxy, "*", --output, /dev/null, "http://127.0.0.1:9464/metrics"]
    interval: 5s
    timeout: 5s
    retries: 6
    start_period: 120s

x-build: &build
  context: .
  dockerfile: deploy/Dockerfile

x-arguments: &arguments
  BASE_IMAGE: ${SHOWSAY_BASE_IMAGE:-python:3.14-slim}
  TORCH_BUILD: ${SHOWSAY_TORCH_BUILD-cpu}

# Workers have no way out, so these fetch their models, and end.
x-fetch: &fetch
  <<: *locked
  restart: "no"
  user: "10001:10001"
  networks: [downloads]
  volumes: [*scratch, "encoders:/cache"]
  deploy: {resources: {limits: {memory: 6G}}}

services:
  ptmove:
    <<: *service
    build: {<<: *build, args: {<<: *arguments, SERVICE: ptmove}}
    command: serve ptmove --host 0.0.0.0 --port 50051 --metrics-host 0.0.0.0 --metrics-port 9464
    environment:
      <<: *environment
      SHOWSAY_HOME: /store
      SHOWSAY_SERVER: /store/keys/local.pairing
      SHOWSAY_VISION: dns:///vision:50051
      SHOWSAY_MOTION: dns:///motion:50051
      SHOWSAY_SPEECH: dns:///speech:50051
      SHOWSAY_SEGMENTER: dns:///segmenter:50051
      SHOWSAY_TRANSLATOR: dns:///translator:50051
      SHOWSAY_AGENT: dns:///agent:50051
    networks: [inside, edge]
    ports: ["${SHOWSAY_PORT:-50051}:50051"]
    volumes: [*scratch, "store:/store"]
    # So it stops first, and its last calls still have workers.
    depends_on: [vision, motion, speech, segmenter, translator, agent]
    deploy: {resources: {limits: {memory: "${SHOWSAY_MEMORY:-6G}"}}}

  vision:
    <<: *service
    build: &vision {<<: *build, args: {<<: *arguments, SERVICE: vision}}
    command: serve vision --host 0.0.0.0 --port 50051 --metrics-host 0.0.0.0 --metrics-port 9464
    volumes: [*scratch, "encoders:/cache"]
    depends_on: {fetch-vision: {condition: service_completed_successfully}}
    deploy: {resources: {limits: {memory: "${SHOWSAY_MEMORY:-6G}"}}}

  motion:
    <<: *service
    build: {<<: *build, args: {<<: *arguments, SERVICE: motion}}
    command: serve motion --host 0.0.0.0 --port 50051 --metrics-host 0.0.0.0 --metrics-port 9464
    deploy: {resources: {limits: {memory: "${SHOWSAY_MEMORY:-2G}"}}}

  speech:
    <<: *service
    build: &speech {<<: *build, args: {<<: *arguments, SERVICE: speech}}
    command: serve speech --host 0.0.0.0 --port 50051 --metrics-host 0.0.0.0 --metrics-port 9464
    volumes: [*scratch, "encoders:/cache"]
    depends_on: {fetch-speech: {condition: service_completed_successfully}}
    deploy: {resources: {limits: {memory: "${SHOWSAY_MEMORY:-6G}"}}}

  segmenter:
    <<: *service
    build: {<<: *build, args: {<<: *arguments, SERVICE: segmenter}}
    command: serve segmenter --host 0.0.0.0 --port 50051 --metrics-host 0.0.0.0 --metrics-port 9464
    deploy: {resources: {limits: {memory: "${SHOWSAY_MEMORY:-6G}"}}}

  translator:
    <<: *service
    build: {<<: *build, args: {<<: *arguments, SERVICE: translator}}
    command: serve translator --host 0.0.0.0 --port 50051 --metrics-host 0.0.0.0 --metrics-port 9464
    deploy: {resources: {limits: {memory: "${SHOWSAY_MEMORY:-6G}"}}}

  agent:
    <<: *service
    build: {<<: *build, args: {<<: *arguments, SERVICE: agent}}
    command: serve agent --host 0.0.0.0 --port 50051 --metrics-host 0.0.0.0 --metrics-port 9464
    deploy: {resources: {limits: {memory: "${SHOWSAY_MEMORY:-2G}"}}}

  # Other containers could reach it, so it needs TLS and a token even though it is published on loopback alone.
  console:
    <<: *service
    build: {<<: *build, args: {<<: *arguments, SERVICE: console}}
    command: console --host 0.0.0.0 --port 8080
    environment:
      SHOWSAY_HOME: /cache/console
      SHOWSAY_SERVER: /store/keys/local.pairing@ptmove:50051
      TMPDIR: /cache
    networks: [edge]
    ports: ["127.0.0.1:${SHOWSAY_CONSOLE_PORT:-8080}:8080"]
    volumes: [*scratch, "store:/store:ro", "console:/cache"]
    depends_on: {ptmove: {condition: service_healthy}}
    healthcheck:
      test: [CMD, curl, --fail, --silent, --insecure, --noproxy, "*", --output, /dev/null, "https://127.0.0.1:8080/sign-in"]
      interval: 10s
      start_period: 60s
    deploy: {resources: {limits: {memory: 1G}}}

  fetch-vision:
    <<: *fetch
    build: *vision
    command: prepare --only vision

  fetch-speech:
    <<: *fetch
    build: *speech
    command: prepare --only speech --typewriter openai/whisper-tiny --typewriter openai/whisper-small

  prometheus:
    <<: *locked
    image: prom/prometheus:v3.5.0
    user: "65534:65534"
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=30d
      - --storage.tsdb.retention.size=2GB
    configs:
      - {source: prometheus, target: /etc/prometheus/prometheus.yml}
      - {source: rules, target: /etc/prometheus/rules.yml}
    networks: [inside, monitoring]
    ports: ["127.0.0.1:${SHOWSAY_PROMETHEUS_PORT:-9090}:9090"]
    volumes: ["metrics:/prometheus"]
    healthcheck:
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 5s
      start_period: 60s
    deploy: {resources: {limits: {memory: 1G}}}

  grafana:
    <<: *locked
    profiles: [grafana]
    image: grafana/grafana:12.1.0
    user: "472:0"
    # It has no accounts, so no default password: whoever reaches loopback may look, as with Prometheus.
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/showsay/dashboard.json
      GF_PATHS_DATA: /tmp/grafana
      GF_LOG_MODE: console
    networks: [monitoring]
    ports: ["127.0.0.1:${SHOWSAY_GRAFANA_PORT:-3000}:3000"]
    volumes:
      - *scratch
      - ./deploy/grafana/datasource.yml:/etc/grafana/provisioning/datasources/showsay.yml:ro
      - ./deploy/grafana/provider.yml:/etc/grafana/provisioning/dashboards/showsay.yml:ro
      - ./deploy/grafana/dashboard.json:/etc/showsay/dashboard.json:ro
    healthcheck:
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 10s
      start_period: 60s
    deploy: {resources: {limits: {memory: 512M}}}

networks:
  inside: {internal: true}
  edge: {}
  downloads: {}
  monitoring: {}

volumes:
  store: {}
  console: {}
  encoders: {}
  metrics: {}

configs:
  prometheus: {file: ./deploy/prometheus/prometheus.yml}
  rules: {file: ./deploy/prometheus/rules.yml}
