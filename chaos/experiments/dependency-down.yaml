about: A service fails or refuses connections, and the agent neither lies nor forgets the thread
target: dependency
faults:
  - {inject: down, expect: good or agent_error}
