# Both use the host's network, so that they reach fptload on loopback and nothing is open to others.
name: fptload-dashboards
services:
  prometheus:
    image: prom/prometheus:v3.5.0
    network_mode: host
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --web.listen-address=127.0.0.1:9090
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./alerts.yml:/etc/prometheus/alerts.yml:ro
  grafana:
    image: grafana/grafana:12.1.0
    network_mode: host
    environment:
      GF_SERVER_HTTP_ADDR: 127.0.0.1
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /dashboards/fptload.json
    volumes:
      - ./grafana/datasource.yml:/etc/grafana/provisioning/datasources/fptload.yml:ro
      - ./grafana/provider.yml:/etc/grafana/provisioning/dashboards/fptload.yml:ro
      - ./grafana/fptload.json:/dashboards/fptload.json:ro
