about: A silence past the idle limit
load: {rate: 1}
baseline: 10s
faults:
  - inject: stall=60s,share=50%
    for: 20s
    expect: IDLE_TIMEOUT
recovery: 15s
