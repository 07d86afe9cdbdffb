about: Frames lack the blank line that ends them
load: {rate: 1}
baseline: 10s
faults:
  - inject: unterminated,lasts=20s,share=50%
    for: 20s
    expect: TTFB_TIMEOUT
recovery: 15s
