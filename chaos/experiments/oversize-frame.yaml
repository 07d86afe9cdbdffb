about: One frame is over the size limit
profile: eos
load: {rate: 1}
baseline: 10s
faults:
  - inject: oversize-frame=300KiB,share=50%
    for: 20s
    expect: LIMIT_EXCEEDED
recovery: 15s
