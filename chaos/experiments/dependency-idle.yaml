about: Idle connections to a service die in silence, and the agent gets over it
target: dependency
faults:
  - {inject: idle, expect: good or agent_error}
