about: The agent is replaced, and its context and finished runs survive
load: {vus: 16, think: 200ms}
agent: {token_rate: 10..30}
breaker: {enforce: true}
baseline: 3s
faults:
  - inject: redeploy=agent
    for: 1s
    # There is one replica, so new turns fail meanwhile. No running turn may be cut.
    expect: UPSTREAM_UNAVAILABLE or ENDPOINT_UNAVAILABLE
recovery: 8s
expect:
  recovery: 4s
  survives: [context, finished-runs]
