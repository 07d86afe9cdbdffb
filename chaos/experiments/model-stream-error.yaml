about: The model sends an error event in the middle of a stream, and the agent does not take it for the end
target: model
faults:
  - {inject: "stream-error,after=50%", expect: good or agent_error}
