// Is the agent up? Asks /health, then plays a few turns, one at a time.
import { Agent, prompt } from 'k6/x/fptagent';
import { check } from 'k6';

export const options = {
  vus: __ENV.VUS || 1,
  iterations: __ENV.ITERATIONS || 3,
  thresholds: {
    agent_good: ['rate==1'],
    agent_ttfb: ['max<5000'], // half of the 10 s that the Console allows (L2)
    checks: ['rate==1'],
  },
};

const agent = new Agent();

export function setup() {
  check(agent.health(), { '/health lets turns through': (health) => health.state !== 'unavailable' });
}

export default function () {
  agent.conversation().send(prompt());
}
