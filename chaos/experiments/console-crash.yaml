about: A console is killed; browsers resume on the other, and its turns end within one window
target: console
load: {vus: 16, think: 200ms}
agent: {token_rate: 10..30}
console: {window: 3s}
baseline: 3s
faults:
  - {inject: kill=console-1, for: 6s, expect: DRIVER_LOST, within: 5s}
recovery: 4s
expect:
  held: [blocks-once, blocks-none-lost, stored-before-sent, agent-ran-once, end-state-stays]
