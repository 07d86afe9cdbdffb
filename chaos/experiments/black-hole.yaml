about: The request arrives, and nothing comes back
load: {rate: 1}
baseline: 10s
faults:
  - inject: black-hole,share=50%
    for: 20s
    expect: TTFB_TIMEOUT
recovery: 15s
