# The service:  docker compose up --detach --scale api=2 --scale worker=2
# With a folder of exchange files:  docker compose --profile follow up --detach
# The demo:     docker compose up demo
name: seamwatch

x-key: &key
  SEAMWATCH_ADMIN_KEY: ${SEAMWATCH_ADMIN_KEY:?copy .env.example to .env and fill it in}

x-logging: &logging
  driver: json-file
  options:
    max-size: 20m
    max-file: "5"

x-image: &image
  image: seamwatch
  pull_policy: never # `api` or `demo` builds it, or `docker load` brings it
  logging: *logging
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 40s # it has 30 s to finish what it accepted

x-settings: &settings
  SEAMWATCH_DATABASE_URL: postgresql://seamwatch@database/seamwatch
  PGPASSWORD: ${POSTGRES_PASSWORD:-} # apart from the URL, so that it needs no escaping
  SEAMWATCH_TIMEZONE: ${SEAMWATCH_TIMEZONE:-}
  SEAMWATCH_PUBLIC_URL: ${SEAMWATCH_PUBLIC_URL:-}
  SEAMWATCH_LOG_LEVEL: ${SEAMWATCH_LOG_LEVEL:-}

x-process: &process
  <<: *image
  restart: unless-stopped
  depends_on:
    database:
      condition: service_healthy

services:
  database:
    image: postgres:17-bookworm
    logging: *logging
    command: [postgres, -c, max_connections=300]
    restart: unless-stopped
    environment:
      POSTGRES_USER: seamwatch
      # The image refuses an empty one. Requiring it here would require it for the demo too.
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, seamwatch]
      interval: 5s
      start_period: 60s

  api:
    <<: *process
    build: .
    command: [serve, --host, 0.0.0.0, --no-worker]
    environment:
      <<: [*settings, *key]
      FORWARDED_ALLOW_IPS: "*" # it publishes no port, so callers come through the proxy

  worker:
    <<: *process
    command: [worker]
    environment: *settings
    healthcheck:
      disable: true # it has no port; /health/ready counts the live workers

  follow:
    <<: *process
    profiles: [follow]
    command: [follow, /exchange, --mine, "${SEAMWATCH_FOLLOW_MINE:-default}"]
    environment: *settings
    volumes:
      - type: bind
        source: ${SEAMWATCH_FOLLOW_FOLDER:-./exchange}
        target: /exchange
        read_only: true
        bind:
          create_host_path: false # a mistyped folder must fail, not stay empty
    healthcheck:
      disable: true # it has no port; when files stop, their faces go unassessed

  proxy:
    image: caddy:2.11
    logging: *logging
    restart: unless-stopped
    stop_grace_period: 40s
    ports:
      - ${SEAMWATCH_PUBLISH:-127.0.0.1:8000}:8000
    configs:
      - source: proxy
        target: /etc/caddy/Caddyfile
    depends_on:
      api:
        condition: service_healthy

  demo:
    <<: *image
    build: .
    profiles: [demo]
    command: [demo, --host, 0.0.0.0, --port, "8001"]
    environment:
      <<: *key
      HEALTH_PORT: 8001
    ports:
      - 127.0.0.1:8001:8001

volumes:
  database:

configs:
  proxy:
    # It looks `api` up again every few seconds, so it follows --scale without a restart.
    content: |
      {
        admin off
        servers {
          trusted_proxies static private_ranges
        }
      }
      :8000 {
        reverse_proxy {
          dynamic a api 8000 {
            refresh 3s
          }
          lb_try_duration 10s
          transport http {
            keepalive 60s
          }
        }
      }
