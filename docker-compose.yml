# Needs Docker Compose 2.24 or newer.
# echo "POSTGRES_PASSWORD=$(openssl rand -hex 16)" > .env
# docker compose run --rm api keys create NAME
# docker compose up --detach
name: semitones

x-semitones: &semitones
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  env_file:
    - compose.env
    - path: semitones.env  # your own settings
      required: false
  # These would override both files, so no setting is among them.
  environment:
    PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
  volumes:
    - data:/data
    # - /core/delivery:/core/delivery:ro  # a folder in SEMITONES_IMPORT_DIRS
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  api:
    <<: *semitones
    command: [api, --host, 0.0.0.0, --port, "8000"]
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/healthz').raise_for_status()"]
      interval: 10s

  worker:
    <<: *semitones
    command: [worker]
    # SIGTERM lets running jobs finish. One that takes longer is run again by another worker.
    stop_grace_period: 10m
    healthcheck:
      test: [CMD, semitones, check-worker]
      interval: 30s
      start_period: 3m

  redis:
    image: redis:7-alpine
    user: redis
    # Messages are only wake-ups, so nothing here needs to last.
    command: [redis-server, --save, ""]
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  postgres:
    image: postgres:15-alpine
    user: postgres
    restart: unless-stopped
    environment:
      POSTGRES_USER: semitones
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, semitones]
      interval: 5s

volumes:
  data:
  database:
