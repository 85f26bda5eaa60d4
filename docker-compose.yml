# For trying fdidx on one machine. The one user is admin, with the password in FDIDX_PASSWORD.
# There is no TLS, so both ports are bound to localhost.
services:
  opensearch:
    image: opensearchproject/opensearch:3.5.0
    # The image's other users and its certificates are public. So drop the users, and let no certificate log in.
    entrypoint:
      - sh
      - -c
      - sed -i '/^anomalyadmin:/,$$d' config/opensearch-security/internal_users.yml && exec ./opensearch-docker-entrypoint.sh opensearch
    environment:
      discovery.type: single-node
      transport.host: 127.0.0.1
      plugins.security.ssl.http.enabled: "false"
      OPENSEARCH_INITIAL_ADMIN_PASSWORD: &password ${FDIDX_PASSWORD:?set it to a long password with both cases, a digit and a symbol}
      OPENSEARCH_JAVA_OPTS: -Xms1g -Xmx1g
    ports: ["127.0.0.1:9200:9200"]
    volumes: ["data:/usr/share/opensearch/data"]
    healthcheck:
      test: ["CMD-SHELL", 'curl -fs -u "admin:$$OPENSEARCH_INITIAL_ADMIN_PASSWORD" http://localhost:9200/_cluster/health']
      interval: 5s
      retries: 40
  dashboards:
    image: opensearchproject/opensearch-dashboards:3.5.0
    environment:
      OPENSEARCH_HOSTS: '["http://opensearch:9200"]'
      OPENSEARCH_USERNAME: admin
      OPENSEARCH_PASSWORD: *password
    ports: ["127.0.0.1:5601:5601"]
    depends_on:
      opensearch: {condition: service_healthy}
    healthcheck:
      test: ["CMD", "curl", "-fs", "http://localhost:5601/app/login"]
      interval: 5s
      retries: 40
volumes:
  data:
