about: Turns wait for an answer while the consoles, Redis and PostgreSQL all die and return
target: console
load: {vus: 16, think: 200ms}
agent: {token_rate: 10..30}
console:
  window: 3s
  hold: 25s
  actions: [hold, watch]
baseline: 5s
faults:
  - {inject: "kill=console-1,console-2,redis,postgres", for: 1s, expect: good or DRIVER_LOST}
recovery: 4s
expect:
  survives: [pause]
  held: [answered-once, blocks-none-lost, legal-states]
