# promtool test rules deploy/prometheus/rules_test.yml
rule_files: [rules.yml]

tests:
  - name: a service is down when its last replica fails or vanishes, and not before
    interval: 1m
    input_series:
      - {series: 'up{job="ptmove"}', values: 1x20}
      - {series: 'up{job="vision"}', values: 1x20}
      - {series: 'up{job="motion"}', values: 1x20}
      - {series: 'up{job="speech"}', values: 1x20}
      - {series: 'up{job="segmenter"}', values: 1x20}
      - {series: 'up{job="agent"}', values: 1x9 stale}
      - {series: 'up{job="translator",instance="a"}', values: 1 0x19}
      - {series: 'up{job="translator",instance="b"}', values: 1x9 0x10}
    alert_rule_test:
      - {eval_time: 9m, alertname: ServiceDown}
      - eval_time: 12m
        alertname: ServiceDown
        exp_alerts:
          - exp_labels: {job: agent, severity: page}
            exp_annotations: {summary: No replica of agent answers. Read its log.}
          - exp_labels: {job: translator, severity: page}
            exp_annotations: {summary: No replica of translator answers. Read its log.}

  - name: faults count as failures, and bad input does not
    interval: 1m
    input_series:
      - {series: 'showsay_rpc_total{job="speech",code="OK"}', values: 0+90x20}
      - {series: 'showsay_rpc_total{job="speech",code="INTERNAL"}', values: 0+10x20}
      - {series: 'showsay_rpc_total{job="vision",code="OK"}', values: 0+90x20}
      - {series: 'showsay_rpc_total{job="vision",code="INTERNAL"}', values: 0+1x20}
      - {series: 'showsay_rpc_total{job="vision",code="INVALID_ARGUMENT"}', values: 0+50x20}
    alert_rule_test:
      - eval_time: 15m
        alertname: CallsFailing
        exp_alerts:
          - exp_labels: {job: speech, severity: page}
            exp_annotations: {summary: Over 5% of calls to speech fail. Read its log.}

  - name: lasting refusals are reported, and one burst is not
    interval: 1m
    input_series:
      - {series: 'showsay_rpc_total{job="speech",code="RESOURCE_EXHAUSTED"}', values: 0+3x20}
      - {series: 'showsay_rpc_total{job="vision",code="RESOURCE_EXHAUSTED"}', values: 0x11 40x8}
      - {series: 'showsay_rpc_total{job="ptmove",code="UNAUTHENTICATED"}', values: 0x9 0+5x10}
    alert_rule_test:
      - eval_time: 15m
        alertname: Overloaded
        exp_alerts:
          - exp_labels: {job: speech, severity: warning}
            exp_annotations: {summary: "speech refuses calls. `showsay status` says what to scale."}
      - {eval_time: 11m, alertname: TokensRefused}
      - eval_time: 15m
        alertname: TokensRefused
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: A machine keeps calling with a wrong or revoked token.}

  - name: commands become slow
    interval: 1m
    input_series:
      - {series: 'showsay_rpc_seconds_bucket{method="Understand",le="2.5"}', values: 0+10x19 200+5x20}
      - {series: 'showsay_rpc_seconds_bucket{method="Understand",le="10.0"}', values: 0+10x40}
      - {series: 'showsay_rpc_seconds_bucket{method="Understand",le="+Inf"}', values: 0+10x40}
    alert_rule_test:
      - {eval_time: 19m, alertname: CommandsSlow}
      - eval_time: 35m
        alertname: CommandsSlow
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: One command in twenty takes over 2.5 s. `showsay status` says what to scale.

  - name: a few misunderstood commands are not reported, and many are
    interval: 1m
    input_series:
      - {series: 'showsay_answers_total{status="understood"}', values: 0x40}
      - {series: 'showsay_answers_total{status="unsure"}', values: 0+1x19 20+5x20}
    alert_rule_test:
      - {eval_time: 19m, alertname: CommandsNotUnderstood}
      - eval_time: 35m
        alertname: CommandsNotUnderstood
        exp_alerts:
          - exp_labels: {status: understood, severity: warning}
            exp_annotations:
              summary: Under half of the commands are understood. Check the microphone, or teach more.

  - name: the disk fills
    interval: 1m
    input_series:
      - {series: showsay_store_free_bytes, values: 3e9x9 1e9x10}
    alert_rule_test:
      - {eval_time: 9m, alertname: StoreFilling}
      - eval_time: 16m
        alertname: StoreFilling
        exp_alerts:
          - exp_labels: {severity: page}
            exp_annotations: {summary: The store's disk has under 2 GiB free.}

  - name: load is shared among replicas, and leaves training out
    interval: 15s
    input_series:
      - {series: 'up{job="translator",instance="a"}', values: 1x5}
      - {series: 'up{job="translator",instance="b"}', values: 1x5}
      - {series: 'showsay_rpc_seconds_sum{job="translator",instance="a",lane="answering"}', values: 0+180x5}
      - {series: 'showsay_rpc_seconds_sum{job="translator",instance="a",lane="training"}', values: 0+60x5}
    promql_expr_test:
      - expr: job:showsay_load:ratio1m
        eval_time: 1m
        exp_samples: [{labels: 'job:showsay_load:ratio1m{job="translator"}', value: 6}]
