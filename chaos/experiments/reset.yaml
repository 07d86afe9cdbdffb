about: The connection is reset in mid-stream
load: {rate: 1}
baseline: 10s
faults:
  - inject: reset,share=50%
    for: 20s
    expect: STREAM_TRUNCATED
recovery: 15s
