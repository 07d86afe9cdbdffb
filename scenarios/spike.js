// A sudden rush: RATE turns a second, PEAK for one STEP, then RATE again. The agent must recover.
import { Agent, prompt } from 'k6/x/fptagent';
import exec from 'k6/execution';

const rate = __ENV.RATE || 2;
const peak = __ENV.PEAK || 30;
const step = __ENV.STEP || '30s';
const phases = ['calm', 'spike', 'recovering', 'calm'];

export const options = {
  scenarios: {
    spike: {
      executor: 'ramping-arrival-rate',
      stages: phases.flatMap((phase) => {
        const target = phase === 'spike' ? peak : rate;
        return [{ duration: 0, target }, { duration: step, target }];
      }),
      preAllocatedVUs: 20,
      maxVUs: __ENV.MAX_VUS || 5000,
    },
  },
  thresholds: {
    agent_good: ['rate>=0.95'],
    agent_ttfb: ['p(99)<8000'], // a queue may hold the answer back, but not the first frame (L2)
    'agent_good{phase:calm}': ['rate>=0.99'],
    'agent_wait{phase:calm}': ['p(95)<5000'],
  },
};

const agent = new Agent();

export default function () {
  const phase = phases[Math.floor(exec.scenario.progress * phases.length)] || 'calm';
  agent.conversation().send(prompt(), { tags: { phase } });
}
