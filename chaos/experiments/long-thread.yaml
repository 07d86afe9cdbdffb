about: A thread outgrows the model's window, and the agent goes on answering it
target: model
model: {test: long-thread}
