about: A frame is not JSON, so the Console drops it and the turn goes on
load: {rate: 1}
baseline: 10s
faults:
  - inject: corrupt-frame,share=50%
    for: 20s
    expect: malformed-frame
recovery: 15s
expect:
  breaker: holds
