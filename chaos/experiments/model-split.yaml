about: The model's events are split between writes, and the agent loses no letter
target: model
faults:
  - {inject: split, expect: good}
