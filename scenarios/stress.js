// Past the normal load: climbs to RATE turns a second in four steps, and stops once a tenth of them fail.
import { Agent, prompt } from 'k6/x/fptagent';

const rate = __ENV.RATE || 20;
const step = __ENV.STEP || '1m';

export const options = {
  scenarios: {
    stress: {
      executor: 'ramping-arrival-rate', // arrivals do not slow down when the agent does
      stages: [0.25, 0.5, 0.75, 1].flatMap((share) => [
        { duration: 0, target: share * rate },
        { duration: step, target: share * rate },
      ]),
      preAllocatedVUs: 20,
      maxVUs: __ENV.MAX_VUS || 5000,
    },
  },
  thresholds: {
    agent_good: ['rate>=0.99', { threshold: 'rate>=0.9', abortOnFail: true, delayAbortEval: '10s' }],
    agent_ttfb: ['p(99)<8000'], // the Console gives up at 10 s (L2)
    agent_wait: ['p(95)<10000'],
  },
};

const agent = new Agent();

export default function () {
  agent.conversation().send(prompt());
}
