about: The model asks for its tool again and again, and the agent ends the turn within 50 calls
target: model
faults:
  # The loop ends a little past that limit, since the agent really runs the tool.
  - {inject: "tool-loop,first=55", expect: good or agent_error}
