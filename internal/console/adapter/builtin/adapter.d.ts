/** The default export of a file for `fptload verify --adapter`. */
interface ConsoleAdapter {
  format: 1;
  /** The headers of a user's requests. User 1 only tries to read what user 0 owns; null means there is none. */
  login?(c: { base: string; user: 0 | 1 }): ConsoleAdapter.Headers | null;
  /** Maps one server-sent event. `[]` passes over it. */
  event(e: { name: string; id: string; data: string; json: any }): ConsoleAdapter.Event | ConsoleAdapter.Event[];

  create: ConsoleAdapter.Query<{}, { conversation: ConsoleAdapter.Id }>;
  /** `key` is new for each message. A double submit sends it twice. */
  start: ConsoleAdapter.Query<{ conversation: string; input: string; key: string }, { turn: ConsoleAdapter.Id }>;
  /** `cursor` is 0, or the `seq` of the last block that the browser has. */
  follow: ConsoleAdapter.Command<ConsoleAdapter.Turn & { cursor: number }>;
  read: ConsoleAdapter.Query<ConsoleAdapter.Turn, ConsoleAdapter.Stored>;
  /** The turns that a reloaded page lists, oldest first. */
  history?: ConsoleAdapter.Query<{ conversation: string }, { turns: ConsoleAdapter.Id[]; title?: string | null }>;
  /** The request must reject, so that a real agent does nothing. */
  answer?: ConsoleAdapter.Command<ConsoleAdapter.Turn & { pauseId: string }>;
  stop?: ConsoleAdapter.Command<ConsoleAdapter.Turn>;
  rename?: ConsoleAdapter.Command<{ conversation: string; title: string }>;
  audit?: ConsoleAdapter.Query<ConsoleAdapter.Turn, { rows: number[] }>;
  trace?: ConsoleAdapter.Query<ConsoleAdapter.Turn, { rows: number[] }>;
  clocks?: ConsoleAdapter.Query<{}, { readerWindowMs?: number | null; ceilingMs?: number | null; reaperMs?: number | null }>;
}

declare namespace ConsoleAdapter {
  type Id = string | number;
  type Headers = { [name: string]: string | number | undefined };
  type EndState = 'succeeded' | 'failed' | 'timed_out' | 'cancelled';

  interface Turn { conversation: string; turn: string }
  interface Request { method?: string; path: string; headers?: Headers; json?: unknown; body?: string }
  /** A 2xx. Header names are in lower case. In `json`, an integer past 2^53 is a string. */
  interface Answer { status: number; headers: Record<string, string>; body: string; json: any }
  /** A refusal that was sent as a 2xx. It counts as this status. */
  interface Refusal { refused: number }

  interface Query<C, R> { request(c: C): Request; parse(answer: Answer, c: C): R | Refusal }
  interface Command<C> { request(c: C): Request; parse?(answer: Answer, c: C): Refusal | {} | void }

  interface Block { seq: number; kind: 'text' | 'reasoning' | 'tool_call' | 'tool_result' | 'pause'; text: string }
  interface Stored {
    status: 'running' | 'awaiting' | EndState;
    /** The console's own error code, but DRIVER_LOST for a lost driver. */
    code?: string | null;
    blocks: Block[];
    /** The runIds that were sent to the agent. */
    runIds?: Id[] | null;
    /** The open request, which goes to `answer`. */
    pauseId?: Id | null;
  }

  type Event =
    | { type: 'delta'; text: string; messageId?: Id | null; offset?: number | null }
    | ({ type: 'block'; id?: Id | null } & Block)
    | { type: 'end'; status: EndState | 'error' };
}
