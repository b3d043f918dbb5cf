# Add this to prometheus.yml. On the nodes, set `metrics.listen` to an address that Prometheus can
# reach. The alert for an agent that has never answered looks for this job's name.
rule_files:
  - nodevet.rules.yml

scrape_configs:
  - job_name: nodevet
    scrape_interval: 1m
    file_sd_configs:
      - files: [nodevet.targets.yml]
    # With `metrics.tls_cert`, and for the last two lines `metrics.tls_client_ca`:
    # scheme: https
    # tls_config:
    #   ca_file: /etc/prometheus/nodevet/ca.crt
    #   cert_file: /etc/prometheus/nodevet/client.crt
    #   key_file: /etc/prometheus/nodevet/client.key
