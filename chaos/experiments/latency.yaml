about: A slow network delays the first frame, and fails no turn
load: {rate: 1}
baseline: 10s
faults:
  - inject: latency=3s,jitter=500ms,share=50%
    for: 20s
    expect: good
    ttfb_over: 2s
recovery: 15s
expect:
  breaker: holds
