groups:
  - name: figures
    rules:
      # The mean number of short calls that each replica has, running or waiting. Training is left out, since
      # another replica does not shorten it. `showsay status` reads this.
      - record: job:showsay_load:ratio1m
        expr: |
          sum by (job) (rate(showsay_rpc_seconds_sum{lane=~"answering|perceiving"}[1m]))
          / (sum by (job) (up) > 0)
      - record: status:showsay_answers:ratio15m
        expr: sum by (status) (rate(showsay_answers_total[15m])) / scalar(sum(rate(showsay_answers_total[15m])))

  - name: alerts
    rules:
      # A service whose containers have all gone has no target, so it has no `up` to be 0.
      - alert: ServiceDown
        expr: |
          max by (job) (up) == 0
          or absent(up{job="ptmove"})
          or absent(up{job="vision"})
          or absent(up{job="motion"})
          or absent(up{job="speech"})
          or absent(up{job="segmenter"})
          or absent(up{job="translator"})
          or absent(up{job="agent"})
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "No replica of {{ $labels.job }} answers. Read its log."
      - alert: CallsFailing
        expr: |
          sum by (job) (rate(showsay_rpc_total{code=~"INTERNAL|UNAVAILABLE"}[5m]))
          / sum by (job) (rate(showsay_rpc_total[5m])) > 0.05
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "Over 5% of calls to {{ $labels.job }} fail. Read its log."
      - alert: Overloaded
        expr: sum by (job) (rate(showsay_rpc_total{code="RESOURCE_EXHAUSTED"}[5m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} refuses calls. `showsay status` says what to scale."
      - alert: CommandsSlow
        expr: |
          histogram_quantile(0.95,
            sum by (le) (rate(showsay_rpc_seconds_bucket{method=~"Understand|PlanCommand"}[5m]))) > 2.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One command in twenty takes over 2.5 s. `showsay status` says what to scale.
      - alert: CommandsNotUnderstood
        expr: |
          status:showsay_answers:ratio15m{status="understood"} < 0.5
          and on () sum(increase(showsay_answers_total[15m])) >= 20
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Under half of the commands are understood. Check the microphone, or teach more.
      - alert: TokensRefused
        expr: sum(increase(showsay_rpc_total{code="UNAUTHENTICATED"}[10m])) > 10
        labels: {severity: warning}
        annotations:
          summary: A machine keeps calling with a wrong or revoked token.
      - alert: StoreFilling
        expr: min(showsay_store_free_bytes) < 2 * 2^30
        for: 5m
        labels: {severity: page}
        annotations:
          summary: The store's disk has under 2 GiB free.
