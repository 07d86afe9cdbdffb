about: A gateway answers 429, and the Console never retries
load: {rate: 1}
baseline: 10s
faults:
  - inject: status=429,share=50%
    for: 20s
    expect: UPSTREAM_REJECTED
recovery: 15s
