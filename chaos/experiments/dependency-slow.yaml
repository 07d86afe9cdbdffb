about: A service answers after the first-frame limit, and the agent keeps the turn alive
target: dependency
faults:
  # With no time, slow lasts a fifth longer than the first-frame limit.
  - {inject: slow, expect: good or agent_error}
