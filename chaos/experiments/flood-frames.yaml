about: A turn has too many frames
load: {rate: 1}
baseline: 10s
faults:
  - inject: flood-frames=25000,share=50%,first=2
    for: 20s
    expect: LIMIT_EXCEEDED
recovery: 15s
expect:
  breaker: holds
