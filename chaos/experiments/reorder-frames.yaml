about: Text comes before the start of its message
load: {rate: 1}
baseline: 10s
faults:
  - inject: reorder-frames,share=50%
    for: 20s
    expect: out-of-order
recovery: 15s
expect:
  breaker: holds
