about: A turn has too many bytes
load: {rate: 1}
baseline: 10s
faults:
  - inject: flood-frames=100,size=100KiB,share=50%,first=2
    for: 20s
    expect: LIMIT_EXCEEDED
recovery: 15s
expect:
  breaker: holds
