about: Packets that end inside a frame or a character change nothing
load: {rate: 1}
baseline: 10s
faults:
  - inject: slice=7B,share=50%
    for: 20s
    expect: good
recovery: 15s
expect:
  breaker: holds
