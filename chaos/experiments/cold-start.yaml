about: Only the first turn waits for the agent to boot
load: {rate: 1}
baseline: 10s
faults:
  - inject: slow-start=20s,first=1
    for: 20s
    expect: TTFB_TIMEOUT
recovery: 15s
expect:
  breaker: holds
