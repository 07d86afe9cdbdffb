about: A piece of text comes twice; without an event_id the user sees it twice
load: {rate: 1}
baseline: 10s
faults:
  - inject: duplicate-frame,share=50%
    for: 20s
    expect: good
recovery: 15s
expect:
  breaker: holds
