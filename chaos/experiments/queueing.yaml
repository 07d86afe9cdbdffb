about: Turns wait in silence for a free worker
load: {rate: 1}
baseline: 10s
faults:
  - inject: queue,workers=3,busy=60s
    for: 20s
    expect: TTFB_TIMEOUT
recovery: 15s
