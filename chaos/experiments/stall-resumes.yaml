about: A silence under the idle limit fails no turn
load: {rate: 1}
baseline: 10s
faults:
  - inject: stall=8s,share=50%
    for: 20s
    expect: good
recovery: 15s
expect:
  breaker: holds
