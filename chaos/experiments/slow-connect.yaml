about: No new connection completes
load: {rate: 2}
baseline: 3s
faults:
  - inject: no-connect
    for: 12s
    expect: CONNECT_TIMEOUT
recovery: 5s
