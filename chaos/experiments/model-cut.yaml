about: The model's stream ends early, and the agent does not finish half an answer as a success
target: model
faults:
  - {inject: "cut,after=50%", expect: good or agent_error}
  - {inject: "reset,after=50%", expect: good or agent_error}
  # Only the first call is cut, so a retry succeeds.
  - {inject: "cut,after=50%,per-turn=1", expect: good or agent_error}
