# Judgeweb as separate services. docs/operating.md says how to start it.

x-judgeweb: &judgeweb
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }
  environment:
    DATABASE_URL: postgresql://judgeweb:${POSTGRES_PASSWORD:?}@postgres/judgeweb
    CELERY_BROKER_URL: redis://redis
    JUDGEWEB_SECRET_KEY: ${JUDGEWEB_SECRET_KEY:?}
    JUDGEWEB_URL: ${JUDGEWEB_URL:-http://localhost:8000}

services:
  web:
    <<: *judgeweb
    command: serve --host 0.0.0.0 --workers 0
    ports: ["127.0.0.1:8000:8000"]

  worker:
    <<: *judgeweb
    command: worker
    deploy: { replicas: 2 }

  postgres:
    image: postgres:18
    restart: unless-stopped
    command: postgres -c max_connections=500 -c max_wal_size=2GB -c work_mem=32MB -c random_page_cost=1.1 -c jit=off
    shm_size: 512m
    environment:
      POSTGRES_USER: judgeweb
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
      POSTGRES_INITDB_ARGS: --locale-provider=builtin --builtin-locale=C.UTF-8
    volumes: ["postgres:/var/lib/postgresql"]
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username judgeweb
      interval: 2s
      retries: 60

  redis:
    image: redis:8
    restart: unless-stopped
    # Messages only wake the workers, so none needs to be kept.
    command: ["redis-server", "--save", ""]

volumes:
  postgres:
