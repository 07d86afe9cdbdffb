// Leaks and slow decay: VUS users for a long time. Tags each turn with its quarter of the run.
import { Agent, prompt } from 'k6/x/fptagent';
import { check, fail, sleep } from 'k6';
import exec from 'k6/execution';

export const options = {
  vus: __ENV.VUS || 20,
  duration: __ENV.DURATION || '1h',
  thresholds: {
    agent_good: ['rate>=0.995', { threshold: 'rate>=0.9', abortOnFail: true, delayAbortEval: '1m' }],
    agent_ttfb: ['p(99)<5000'],
    agent_first_text: ['p(99)<10000'], // p(99), so that a bad last few minutes are enough to fail
    checks: ['rate==1'],
  },
};

const think = Number(__ENV.THINK || 3);
if (!(think >= 0)) fail('THINK is in seconds, as in -e THINK=3');

const agent = new Agent();

export default function () {
  const quarter = Math.min(4, 1 + Math.floor(exec.scenario.progress * 4));
  agent.conversation().send(prompt(), { tags: { quarter } });
  sleep(think * (0.5 + Math.random()));
}

export function teardown() {
  check(agent.health(), { '/health is ok at the end': (health) => health.state === 'ok' });
}
