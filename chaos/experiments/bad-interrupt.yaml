about: The agent pauses with an interrupt that the Console refuses
load: {rate: 1}
baseline: 10s
faults:
  - inject: bad-interrupt,share=50%
    for: 20s
    expect: INTERRUPT_REJECTED
recovery: 15s
