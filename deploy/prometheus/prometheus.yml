# For the Compose stack.
global:
  scrape_interval: 5s
  evaluation_interval: 30s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: nbstream
    dns_sd_configs:  # finds every replica
      - {names: [worker], type: A, port: 9464, refresh_interval: 5s}
