# benchdash with PostgreSQL, Redis and a worker. The secrets have no defaults: docs/operating.md
# shows how to write them to .env.

x-benchdash: &benchdash
  build: .
  restart: unless-stopped
  init: true
  stop_grace_period: 40s
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy
  environment:
    DATABASE_URL: postgres://benchdash@postgres:5432/benchdash
    # Apart from the URL, so that it needs no escaping.
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env, as docs/operating.md shows}
    REDIS_URL: redis://redis:6379/0
    BENCHDASH_SECRET_KEY: ${BENCHDASH_SECRET_KEY:?set it in .env, as docs/operating.md shows}
    # While this is loopback, a proxy on the host is believed about its clients' addresses.
    BENCHDASH_PUBLISHED_ON: ${BENCHDASH_LISTEN:-127.0.0.1:8000}
    # Passed on where .env sets them.
    BENCHDASH_PUBLIC_URL:
    BENCHDASH_ALLOWED_HOSTS:
    BENCHDASH_TRUSTED_PROXIES:
    BENCHDASH_PROJECT_CREATORS:
    BENCHDASH_LOG_LEVEL:
    BENCHDASH_RECOVER_SECONDS:
    BENCHDASH_KEEP_PREVIEWS_HOURS:
    BENCHDASH_MAX_UPLOAD_BYTES:
    BENCHDASH_MAX_UNPACKED_BYTES:
    BENCHDASH_MAX_UPLOAD_MEMORY_BYTES:
    BENCHDASH_MAX_ARCHIVE_FILES:
    BENCHDASH_MAX_LINE_LENGTH:
    BENCHDASH_MAX_JSON_DEPTH:
    BENCHDASH_MAX_RUNS_PER_UPLOAD:
    BENCHDASH_MAX_DIMENSIONS_PER_RUN:
    BENCHDASH_MAX_METRICS_PER_RUN:
    BENCHDASH_MAX_VALUE_LENGTH:
    BENCHDASH_MAX_PROFILE_BYTES:
    BENCHDASH_MAX_CELLS:
    BENCHDASH_MAX_LARGE_UPLOADS_AT_ONCE:
    BENCHDASH_MAX_SILENT_SECONDS:
    BENCHDASH_MAX_REQUESTS_PER_MINUTE:
    BENCHDASH_MAX_ANONYMOUS_COMPARISONS_PER_HOUR:

services:
  web:
    <<: *benchdash
    command: ["benchdash", "serve", "--bind", "0.0.0.0:8000"]
    ports:
      - "${BENCHDASH_LISTEN:-127.0.0.1:8000}:8000"
    volumes:
      - data:/data
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - >-
          import http.client as h; c = h.HTTPConnection('127.0.0.1:8000');
          c.request('GET', '/healthz'); assert c.getresponse().status == 200
      interval: 10s
      timeout: 10s
      start_period: 60s

  worker:
    <<: *benchdash
    command: ["benchdash", "worker"]
    healthcheck:
      test: ["CMD", "benchdash", "worker", "--check"]
      interval: 60s
      timeout: 20s
      start_period: 60s

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: benchdash
      POSTGRES_DB: benchdash
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env, as docs/operating.md shows}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the image's first start runs a passing server on the socket alone.
      test: ["CMD", "pg_isready", "--host", "127.0.0.1", "--username", "benchdash"]
      interval: 5s
      retries: 24

  redis:
    image: redis:7
    restart: unless-stopped
    # It only carries messages, so it keeps nothing on disk.
    command: ["redis-server", "--save", "", "--appendonly", "no"]
    healthcheck:
      test: ["CMD", "redis-cli", "ping"]
      interval: 5s
      retries: 12

volumes:
  data:
  postgres:
