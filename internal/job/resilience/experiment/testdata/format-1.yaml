format: 1
name: gateway
about: Every key of format 1
load:
  vus: 4
  think: 500ms
  input: Đơn của tôi đâu?
agent:
  behaviors: [slow=2s]
limits: {connect: 2s, ttfb: 8s, idle: 20s, turn: 60s}
profile: portal
breaker:
  enforce: true
  checks: [45s]
baseline: 5s
faults:
  - inject: latency=12s,share=50%
    for: 10s
    expect: TTFB_TIMEOUT or good and ttfb-at-risk
    ttfb_over: 8s
  - inject: status=502
    at: 20s
    for: 20s
    expect: UPSTREAM_UNAVAILABLE
recovery: 30s
expect:
  recovery: 10s
  breaker: trips
  refused: ENDPOINT_UNAVAILABLE
