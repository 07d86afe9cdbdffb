about: A long answer is compressed and never flushed
load: {rate: 1}
baseline: 10s
faults:
  - inject: gzip,lasts=20s,share=50%
    for: 20s
    expect: TTFB_TIMEOUT
recovery: 15s
