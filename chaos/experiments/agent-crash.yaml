about: The agent is killed; its turns fail at once, and an operator's check restores service
load: {vus: 16, think: 200ms}
agent: {token_rate: 10..30}
breaker: {enforce: true}
baseline: 3s
faults:
  - inject: kill=agent
    for: 2s
    expect: STREAM_TRUNCATED or UPSTREAM_UNAVAILABLE or ENDPOINT_UNAVAILABLE
recovery: 8s
expect:
  breaker: trips
  recovery: 4s
