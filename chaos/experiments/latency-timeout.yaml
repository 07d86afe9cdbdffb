about: Latency past the first-frame limit
load: {rate: 1}
baseline: 10s
faults:
  - inject: latency=20s,share=50%
    for: 20s
    expect: TTFB_TIMEOUT
recovery: 15s
