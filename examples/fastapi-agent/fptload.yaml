# Settings of fptload. Each key is the name of a flag, and the command line outranks it.
agent-cmd: ${PYTHON:-python3} -B -m uvicorn agent:app --port $PORT
