about: Users press Stop in each step of a turn; the agent closes its model calls and keeps its capacity
target: model
model: {test: stop}
# A leak shows only in a pool that the Stops can use up: one of up to about three times this many places.
load: {vus: 40}
