# Two servers and a worker on PostgreSQL and Redis. See docs/serving.md.
x-ruleloop: &ruleloop
  build: .
  environment:
    RULELOOP_TOKEN: ${RULELOOP_TOKEN:?Set RULELOOP_TOKEN}
    RULELOOP_STORE: postgresql://ruleloop@postgres/ruleloop
    PGPASSWORD: ${POSTGRES_PASSWORD:?Set POSTGRES_PASSWORD}
    RULELOOP_REDIS: redis://redis:6379

x-lasting: &lasting
  <<: *ruleloop
  restart: unless-stopped
  # Time to drain: a little over the ruleset's task_timeout.
  stop_grace_period: 310s
  depends_on:
    publish: {condition: service_completed_successfully}

x-server: &server
  <<: *lasting
  command: [serve, --published, "${RULESET_NAME:-support-desk}", --host, 0.0.0.0, --metrics]
  healthcheck:
    test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
    interval: 10s

services:
  server-1:
    <<: *server
    ports: ["127.0.0.1:8001:8000"]
  server-2:
    <<: *server
    ports: ["127.0.0.1:8002:8000"]
  worker:
    <<: *lasting
    command: [worker, --published, "${RULESET_NAME:-support-desk}", --metrics-port, "9100", --metrics-host, 0.0.0.0]
  publish:
    <<: *ruleloop
    command: [publish, /ruleset]
    volumes:
      - ${RULESET_FOLDER:-./rulesets/support-desk}:/ruleset:ro
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_started}

  postgres:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    environment:
      POSTGRES_USER: ruleloop
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, ruleloop]
      interval: 2s
      retries: 30
  redis:
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, ""]

volumes:
  postgres:
