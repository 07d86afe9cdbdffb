about: Redis loses every replay buffer, by a flush and by a restart, and no block is lost
target: console
load: {vus: 16, think: 200ms}
agent: {token_rate: 10..30}
console: {window: 3s}
baseline: 3s
faults:
  - {inject: flush=redis, expect: good}
  - {inject: restart=redis, at: 2s, expect: good}
recovery: 4s
expect:
  held: [blocks-once, blocks-none-lost, blocks-match-agent, live-turn-lives]
