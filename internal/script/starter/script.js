/// <reference path="./fptload.d.ts" />
import { Agent, prompts } from 'k6/x/fptagent';
import { check, sleep } from 'k6';

export const options = {
  vus: 2,
  iterations: 4, // or, say, duration: '1m'
  thresholds: {
    agent_good: ['rate>=0.99'],
    agent_first_text: ['p(95)<2000'], // times are in ms
    checks: ['rate>=0.99'],
  },
};

// The agent of --url and -H, or without those the built-in fake.
const agent = new Agent();

// Each user runs this again and again.
export default function () {
  const chat = agent.conversation();
  for (const input of prompts()) { // from --prompts FILE, or a built-in set
    const turn = chat.send(input);
    // To answer a pause: if (turn.interrupt) chat.resume({ decision: 'reject' });
    check(turn, { 'answers or asks': (t) => t.good && (t.answer !== '' || t.outcome === 'interrupt') });
    sleep(1);
  }
}
