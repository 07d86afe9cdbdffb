format: 1
about: Every key of an experiment with faults on the model
target: model
load: {vus: 5, input: "Đơn của tôi đâu?"}
model:
  fallback: "^Xin lỗi"
faults:
  - {inject: slow, expect: good}
  - {inject: "stall=45s,after=10", expect: good or agent_error}
  - {inject: "rate-limit=30s,per-turn=1", expect: good}
  - {inject: error=500, expect: agent_error}
expect:
  recovery: 20s
