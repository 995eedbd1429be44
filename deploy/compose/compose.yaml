# A sandbox on an internal network whose only exit is Postern. See docs/guides/compose.md.
#   GITHUB_TOKEN=... docker compose run --rm sandbox
name: postern

services:
  postern:
    image: postern:dev
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    command: [run, --config, /etc/postern/postern.yaml]
    environment: [GITHUB_TOKEN]
    volumes:
      - ./config:/etc/postern:ro
      - state:/var/lib/postern
    networks:
      inside: {ipv4_address: 172.30.74.2}
      outside: {}
    # Ports 53, 80 and 443 with no capability; and no routing from one network to the other.
    sysctls: {net.ipv4.ip_unprivileged_port_start: 0, net.ipv4.ip_forward: 0}
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    read_only: true
    restart: unless-stopped
    stop_grace_period: 30s
    healthcheck:
      test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/9901"]
      interval: 2s
      start_period: 30s

  # The state volume holds the private keys, so the sandbox gets copies of the certificates.
  # Docker gives a new volume the owner of its mount point, and this one is the image's user's.
  trust:
    image: postern:dev
    pull_policy: never
    entrypoint: [cp, /state/ca.crt, /state/bundle.crt, /var/lib/postern/]
    volumes:
      - state:/state:ro
      - trust:/var/lib/postern
    network_mode: none
    cap_drop: [ALL]
    depends_on:
      postern: {condition: service_healthy}

  sandbox:
    image: ${SANDBOX_IMAGE:-buildpack-deps:bookworm-scm}
    command: [bash]
    stdin_open: true
    tty: true
    networks: [inside]
    dns: 172.30.74.2
    volumes:
      - trust:/etc/postern:ro
    environment:
      HTTPS_PROXY: &proxy http://172.30.74.2:3128
      https_proxy: *proxy
      HTTP_PROXY: *proxy
      http_proxy: *proxy
      NO_PROXY: &local localhost,127.0.0.1,::1
      no_proxy: *local
      SSL_CERT_FILE: &bundle /etc/postern/bundle.crt
      CURL_CA_BUNDLE: *bundle
      GIT_SSL_CAINFO: *bundle
      REQUESTS_CA_BUNDLE: *bundle
      PIP_CERT: *bundle
      NODE_EXTRA_CA_CERTS: *bundle
      CARGO_HTTP_CAINFO: *bundle
      GITHUB_TOKEN: postern-placeholder
    # With NET_RAW or NET_ADMIN it could forge its address.
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    depends_on:
      trust: {condition: service_completed_successfully}

networks:
  inside:
    internal: true
    # Otherwise the host has an address on this network, and the sandbox reaches its services.
    driver_opts: {com.docker.network.bridge.inhibit_ipv4: "true"}
    ipam:
      config: [{subnet: 172.30.74.0/24, ip_range: 172.30.74.128/25}]
  outside: {}

volumes:
  state: {}
  trust: {}
