about: A service carries a request out and its reply is lost, and the agent writes nothing twice
target: dependency
faults:
  - {inject: lost-reply, expect: good or agent_error}
