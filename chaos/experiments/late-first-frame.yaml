about: The agent thinks before it sends anything
load: {rate: 1}
baseline: 10s
faults:
  - inject: slow-start=20s,share=50%
    for: 20s
    expect: TTFB_TIMEOUT
recovery: 15s
