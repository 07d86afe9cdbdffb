about: The Console follows no redirect
load: {rate: 1}
baseline: 10s
faults:
  - inject: redirect=301
    at: 0s
    for: 12s
    expect: UPSTREAM_REJECTED
  - inject: redirect=308
    at: 12s
    for: 12s
    expect: UPSTREAM_REJECTED
recovery: 15s
expect:
  breaker: trips
