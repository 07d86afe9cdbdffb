format: 1
defaultAgent: assistant
onlyDefaultAgent: true
agents:
  - name: assistant
    model: small
  - name: payroll
    id: 9007199254740993
    model: large
    departments: [Nhân sự]
models:
  - name: small
  - name: large
  - name: old
    retired: true
  - name: vectors
    kind: embedding
departments:
  - name: Nhân sự
    budget: monthly
    blockedModels: [small]
budgets:
  - name: monthly
    tokens: 1000000
users:
  - id: 7
    department: Nhân sự
    admin: true
servedTools: [search]
titling:
  model: titler
  delay: 2s
  fail: false
