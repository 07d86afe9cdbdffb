about: A crash behind a proxy, which the Console stores as a success
profile: eos
load: {rate: 1}
baseline: 10s
faults:
  - inject: clean-cut,share=50%
    for: 20s
    expect: success and missing-terminal
recovery: 15s
expect:
  breaker: holds
