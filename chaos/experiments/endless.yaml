about: The agent sends heartbeats and never finishes
limits: {turn: 60s}
load: {rate: 1}
baseline: 10s
faults:
  - inject: endless,share=50%
    for: 20s
    expect: TURN_TIMEOUT
recovery: 15s
