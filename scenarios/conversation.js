// Long threads: TURNS turns with THINK seconds between, and an edited message that forks the thread.
import { Agent, prompts } from 'k6/x/fptagent';
import { fail, sleep } from 'k6';
import exec from 'k6/execution';

export const options = {
  vus: __ENV.VUS || 10,
  duration: __ENV.DURATION || '3m',
  thresholds: {
    agent_good: ['rate>=0.99'],
    'agent_good{thread:fork}': ['rate>=0.99'],
    agent_first_text: ['p(95)<5000'],
  },
};

const turns = Number(__ENV.TURNS || 5);
const think = Number(__ENV.THINK || 2);
if (!(Number.isInteger(turns) && turns >= 1)) fail('TURNS is a whole number, as in -e TURNS=5');
if (!(think >= 0)) fail('THINK is in seconds, as in -e THINK=2');

const agent = new Agent();

export default function () {
  const chat = agent.conversation();
  const inputs = prompts(turns);
  let branch;
  for (const [i, input] of inputs.entries()) {
    if (i > 0 && exec.scenario.progress === 1) break; // the time is up
    branch = { chat: chat.fork(), input };
    chat.send(input, { tags: { thread: 'main' } });
    sleep(think * (0.5 + Math.random()));
  }
  // The user edits the last message, so the branch starts from the history before it (Q3).
  branch.chat.send(`${branch.input} Trả lời ngắn gọn thôi nhé.`, { tags: { thread: 'fork' } });
}
