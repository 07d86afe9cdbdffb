about: PostgreSQL stops and comes back; turns wait for it or end, and what was seen is stored
target: console
load: {vus: 16, think: 200ms}
agent: {token_rate: 10..30}
console: {window: 3s}
baseline: 3s
faults:
  - {inject: stop=postgres, for: 1s, expect: good or STORAGE_LOST or DRIVER_LOST}
recovery: 6s
expect:
  recovery: 2s
  held: [stored-before-sent, blocks-once, blocks-none-lost, end-state-stays]
