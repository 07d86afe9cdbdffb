about: A proxy gives up on a silent agent before the Console would
agent: {behaviors: [stall=30s]}
limits: {idle: 60s}
load: {rate: 1}
baseline: 10s
faults:
  - inject: idle-timeout=20s,share=50%
    for: 20s
    expect: STREAM_TRUNCATED
recovery: 15s
