global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [rules.yml]

# A service's name has one A record for each replica.
scrape_configs:
  - job_name: ptmove
    dns_sd_configs: [{names: [ptmove], type: A, port: 9464, refresh_interval: 5s}]
  - job_name: vision
    dns_sd_configs: [{names: [vision], type: A, port: 9464, refresh_interval: 5s}]
  - job_name: motion
    dns_sd_configs: [{names: [motion], type: A, port: 9464, refresh_interval: 5s}]
  - job_name: speech
    dns_sd_configs: [{names: [speech], type: A, port: 9464, refresh_interval: 5s}]
  - job_name: segmenter
    dns_sd_configs: [{names: [segmenter], type: A, port: 9464, refresh_interval: 5s}]
  - job_name: translator
    dns_sd_configs: [{names: [translator], type: A, port: 9464, refresh_interval: 5s}]
  - job_name: agent
    dns_sd_configs: [{names: [agent], type: A, port: 9464, refresh_interval: 5s}]
