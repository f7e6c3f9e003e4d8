# webfresh behind Caddy, which gets a certificate for DOMAIN. See ../server.md.
name: webfresh

services:
  webfresh:
    build:
      context: ../..
      dockerfile: docs/container/Containerfile
    command: [--serve, "0.0.0.0:8470", --public-url, "https://${DOMAIN:?set DOMAIN in .env}"]
    environment:
      TZ: ${TZ:-UTC}
      WEBFRESH_TOKEN_FILE: /run/secrets/token
    secrets: [token]
    volumes: [data:/data]
    restart: unless-stopped
    stop_grace_period: 30s
    mem_limit: 2g
    # Docker lets Chromium build its sandbox only in a container that has these two. The user holds neither.
    cap_drop: [ALL]
    cap_add: [SYS_ADMIN, SYS_CHROOT]
    security_opt: [no-new-privileges]

  caddy:
    image: caddy:2
    command: [caddy, reverse-proxy, --from, "${DOMAIN}", --to, "webfresh:8470"]
    ports: ["80:80", "443:443"]
    volumes: [certificates:/data]
    restart: unless-stopped

secrets:
  token:
    file: secrets/token

volumes:
  data:
  certificates:
