about: A service never answers, and the agent ends the turn before its time limit
target: dependency
faults:
  - {inject: hang, expect: good or agent_error}
