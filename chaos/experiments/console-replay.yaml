about: Browsers lose their connections to the console, resume, and miss nothing
target: console
console: {window: 3s, buffer: 16}
load: {vus: 10, think: 200ms}
agent: {token_rate: 20..60}
baseline: 1s
faults:
  - inject: reset,after=3,share=40%
    between: browser-console
    for: 2s
    expect: good
  - inject: slice,share=50%
    between: browser-console
    at: 1s
    for: 2s
    expect: good
recovery: 2s
expect:
  held: [blocks-ordered, blocks-once, blocks-none-lost, blocks-match-storage, blocks-match-agent, agent-ran-once]
