about: The connection closes in mid-stream; two failures do not trip the breaker
load: {rate: 1}
baseline: 10s
faults:
  - inject: cut=400B,share=50%,first=2
    for: 20s
    expect: STREAM_TRUNCATED
recovery: 15s
expect:
  breaker: holds
