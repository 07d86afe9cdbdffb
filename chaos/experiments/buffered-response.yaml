about: A proxy holds a long answer until it is complete
load: {rate: 1}
baseline: 10s
faults:
  - inject: buffer,lasts=20s,share=50%
    for: 20s
    expect: TTFB_TIMEOUT
recovery: 15s
