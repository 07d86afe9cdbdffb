about: RUN_FINISHED is lost
profile: eos
load: {rate: 1}
baseline: 10s
faults:
  - inject: drop-frame=RUN_FINISHED,share=50%
    for: 20s
    expect: success and missing-terminal
recovery: 15s
expect:
  breaker: holds
