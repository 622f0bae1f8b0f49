# Two servers and a worker behind HTTPS. docs/deployment.md says what goes into .env.
name: voicehook

x-voicehook: &voicehook
  build: .
  restart: unless-stopped
  init: true
  stop_grace_period: 45s # a server drains within 30 s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["voicehook:/var/lib/voicehook"]
  env_file: .env
  environment:
    VOICEHOOK_URL: ${VOICEHOOK_URL:?Put the public https address into .env}
    VOICEHOOK_SECRET_KEY: ${VOICEHOOK_SECRET_KEY:?Put the output of `openssl rand -hex 32` into .env}
    DATABASE_URL: postgres://voicehook:${POSTGRES_PASSWORD:?Put the output of `openssl rand -hex 32` into .env}@postgres/voicehook
    REDIS_URL: redis://:${REDIS_PASSWORD:?Put the output of `openssl rand -hex 32` into .env}@redis
    VOICEHOOK_TRUST_FORWARDED_FOR: "true"
    VOICEHOOK_LOG_FORMAT: ${VOICEHOOK_LOG_FORMAT:-json}
    VOICEHOOK_METRICS_HOST: 0.0.0.0 # the port is not published
    VOICEHOOK_METRICS_PORT: 9471

x-after-first-server: &after-first-server # which migrates, fetches the models and makes the owner
  depends_on:
    server-1: {condition: service_healthy}

services:
  server-1:
    <<: *voicehook
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}

  server-2:
    <<: [*voicehook, *after-first-server]

  worker:
    <<: [*voicehook, *after-first-server]
    command: [worker]
    healthcheck: {disable: true}

  proxy:
    image: caddy:2.11 # 2.6 loses a request's body when it tries the next server
    restart: unless-stopped
    ports: ["80:80", "443:443"]
    environment:
      VOICEHOOK_URL: ${VOICEHOOK_URL}
      SERVERS: server-1:8000 server-2:8000
    volumes: ["./docs/deploy/Caddyfile:/etc/caddy/Caddyfile:ro", "certificates:/data"]

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: voicehook
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=voicehook]
      interval: 5s
      start_period: 1m

  redis: # holds nothing that must last
    image: redis:7
    restart: unless-stopped
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s

volumes:
  voicehook:
  database:
  certificates:
