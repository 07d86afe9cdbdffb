/// <reference path="./fptload.d.ts" />
// A console adapter: it says how a console is asked for each thing, and what its answers mean.
// fptload sends the requests, times them and judges the answers. This one speaks the routes of
// `fptload fake console`. Change it to yours, and delete the operations that your console lacks.
//
//   fptload verify --console URL --adapter THIS_FILE

const chat = (c) => `/conversations/${encodeURIComponent(c.conversation)}`;
const turn = (c) => `/turns/${encodeURIComponent(c.turn)}`;

// A kind is text, reasoning, tool_call, tool_result or pause.
const block = ({ seq, kind, text, served }) => ({ seq, kind, text: text ?? '', served });

/** @type {ConsoleAdapter} */
const adapter = {
  format: 1,

  // The headers of a user's requests. This is the one function that may use k6/http.
  // User 0 owns every conversation. User 1 only tries to read them, and null leaves that test out.
  login({ user }) {
    if (user === 0) return {};
    return __ENV.OTHER_USER_ID ? { 'X-User-Id': __ENV.OTHER_USER_ID } : null;
  },

  create: {
    request: () => ({ method: 'POST', path: '/conversations', json: {} }),
    parse: ({ json }) => ({ conversation: json.id }),
  },

  // If your console takes an idempotency key, send c.key.
  start: {
    request: (c) => ({ method: 'POST', path: `${chat(c)}/turns`, json: { input: c.input } }),
    parse: ({ headers }) => ({ turn: headers['x-turn-id'] }),
  },

  follow: {
    request: (c) => ({ path: `${turn(c)}/events`, headers: c.cursor ? { 'Last-Event-ID': c.cursor } : {} }),
  },

  // One server-sent event. Return [] for one that is no delta, block or end.
  event({ id, json }) {
    switch (json?.type) {
      case 'delta':
        return { type: 'delta', text: json.text ?? '', messageId: json.messageId, offset: json.offset };
      case 'block':
        return { type: 'block', id, ...block(json), seq: json.seq ?? Number(id) };
      case 'pause':
        return { type: 'block', id, ...block(json), seq: json.seq ?? Number(id), kind: 'pause' };
      case 'done':
        return { type: 'end', status: json.status || 'succeeded' };
      case 'error':
        return { type: 'end', status: json.status || 'error' };
      case 'status':
        return { type: 'end', status: json.status };
      default:
        return [];
    }
  },

  // A status is running, awaiting, succeeded, failed, timed_out or cancelled.
  read: {
    request: (c) => ({ path: turn(c) }),
    parse: ({ json }) => ({
      status: json.status,
      code: json.code,
      blocks: (json.blocks ?? []).map(block),
      runIds: json.runIds,
    }),
  },

  // The operations below are optional. The checks that need a missing one are skipped.

  history: {
    request: (c) => ({ path: chat(c) }),
    parse: ({ json }) => ({ title: json.title, turns: (json.turns ?? []).map((t) => t.id) }),
  },

  // The answer must reject, so that a real agent does nothing.
  answer: {
    request: (c) => ({ method: 'POST', path: `${turn(c)}/answer`, json: { decision: 'reject' } }),
  },

  stop: {
    request: (c) => ({ method: 'POST', path: `${turn(c)}/stop`, json: {} }),
  },

  rename: {
    request: (c) => ({ method: 'PATCH', path: chat(c), json: { title: c.title } }),
  },

  audit: {
    request: (c) => ({ path: `${turn(c)}/audit` }),
    parse: ({ json }) => ({ rows: (json.rows ?? []).map((row) => row.call) }),
  },

  trace: {
    request: (c) => ({ path: `${turn(c)}/trace` }),
    parse: ({ json }) => ({ rows: (json.rows ?? []).map((row) => row.number) }),
  },

  clocks: {
    request: () => ({ path: '/clocks' }),
    parse: ({ json }) => ({
      readerWindowMs: json?.readerWindowMs,
      ceilingMs: json?.ceilingMs,
      reaperMs: json?.reaperMs,
    }),
  },
};

export default adapter;
