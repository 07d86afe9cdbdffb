global:
  scrape_interval: 2s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: fptload # --metrics-listen 127.0.0.1:9464; add a target for each shard
    static_configs:
      - targets: [127.0.0.1:9464]
  - job_name: fake-agent
    static_configs:
      - targets: [127.0.0.1:8080]
  - job_name: fake-console
    static_configs:
      - targets: [127.0.0.1:8081]
  - job_name: fake-proxy # its --control address
    static_configs:
      - targets: [127.0.0.1:8082]
