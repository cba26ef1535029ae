config:
  period: 2s
  heartbeat: 20s
  memory-buckets: 64Mi,128Mi
kubeApi:
  enabled: true
  podLabels: [team]
receivers:
  test:
    url: http://10.96.0.1:8080
    events: [oom_kill]
    tokenSecret: {name: token, key: token}
