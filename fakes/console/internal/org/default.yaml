# The organization that the fake console serves when it is given no --settings.
defaultAgent: assistant
onlyDefaultAgent: false

agents:
  - name: assistant
    model: fake-chat

models:
  - name: fake-chat
  - name: fake-chat-large
  - name: fake-embed
    kind: embedding

departments:
  - name: General
    budget: unlimited

budgets:
  - name: unlimited

titling:
  model: fake-titler
  delay: 300ms
