# Three replicas of dibs over PostgreSQL, behind Caddy, which gets a certificate for DIBS_HOST.
#
# Register the App first (server.md), and put these in a file named .env, outside the repository:
#
#   DIBS_HOST=dibs.example.com
#   DIBS_APP_ID=123456
#   DIBS_KEY=/etc/dibs/app.pem       (the user 10001 must be able to read it)
#   DIBS_WEBHOOK_SECRET=...
#   DIBS_CLIENT_ID=...
#   DIBS_CLIENT_SECRET=...
#   POSTGRES_PASSWORD=...            (letters and digits, as it goes into a URL)
#
#   docker compose --env-file PATH/.env --file docs/compose.yaml up --build --detach
name: dibs

services:
  dibs:
    build: ..
    deploy:
      replicas: 3
    environment:
      DIBS_PUBLIC_URL: https://${DIBS_HOST:?}
      DIBS_GITHUB_URL: ${DIBS_GITHUB_URL:-https://github.com}
      DIBS_APP_ID: ${DIBS_APP_ID:?}
      DIBS_PRIVATE_KEY_FILE: /run/secrets/app-key
      DIBS_WEBHOOK_SECRET: ${DIBS_WEBHOOK_SECRET:?}
      DIBS_CLIENT_ID: ${DIBS_CLIENT_ID:-}
      DIBS_CLIENT_SECRET: ${DIBS_CLIENT_SECRET:-}
      DIBS_DATABASE_URL: postgres://dibs:${POSTGRES_PASSWORD:?}@postgres/dibs?sslmode=disable
    secrets: [app-key]
    volumes:
      - /data # unnamed, so that each replica has its own
    depends_on:
      postgres: {condition: service_healthy}
    stop_grace_period: 40s
    restart: unless-stopped

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: dibs
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, localhost, --username, dibs]
      interval: 5s
      start_period: 1m
    restart: unless-stopped

  proxy:
    image: caddy:2
    ports: ["80:80", "443:443"]
    configs:
      - {source: caddy, target: /etc/caddy/Caddyfile}
    volumes:
      - certificates:/data
    restart: unless-stopped

configs:
  caddy:
    content: |
      ${DIBS_HOST:?} {
        respond /metrics 404
        reverse_proxy {
          dynamic a dibs 8080 {
            refresh 5s
          }
          lb_try_duration 5s
        }
      }

secrets:
  app-key:
    file: ${DIBS_KEY:?}

volumes:
  database:
  certificates:
