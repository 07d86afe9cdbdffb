about: A check sees no version "1", and every turn is refused until the next check
breaker:
  enforce: true
  checks: [5s, 30s]
load: {rate: 1}
baseline: 10s
faults:
  - inject: health=ok,version=2
    for: 20s
recovery: 40s
expect:
  breaker: trips
  refused: PROTOCOL_MISMATCH
  recovery: 30s
