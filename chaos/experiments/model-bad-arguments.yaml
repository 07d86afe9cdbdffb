about: A tool call has broken JSON, and the agent tells the model or sends RUN_ERROR
target: model
faults:
  - {inject: bad-arguments, expect: good or agent_error}
