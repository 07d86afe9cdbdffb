about: Many instant turns leave no memory, socket or process behind
target: model
model: {test: leak}
load: {vus: 4}
