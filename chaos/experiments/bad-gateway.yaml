about: A gateway answers 502 to every turn
load: {rate: 1}
baseline: 10s
faults:
  - inject: status=502
    for: 20s
    expect: UPSTREAM_UNAVAILABLE
recovery: 15s
expect:
  breaker: trips
