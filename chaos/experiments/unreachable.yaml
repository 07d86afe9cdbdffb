about: Every new connection is refused
load: {rate: 1}
baseline: 10s
faults:
  - inject: refuse
    for: 20s
    expect: EGRESS_REFUSED
recovery: 15s
expect:
  breaker: trips
