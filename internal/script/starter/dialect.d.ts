// The part of k6's dialect that fptload has.

/** The environment and the -e flags. */
declare const __ENV: Record<string, string>;
/** The user's number, from 1. It is 0 in setup, teardown and handleSummary. */
declare const __VU: number;
/** How many iterations this user has run. */
declare const __ITER: number;
/** Reads a file, from the script's folder. Only init code may. */
declare function open(path: string): string;
declare function open(path: string, mode: 'b'): ArrayBuffer;

declare module 'k6' {
  import { Tags } from 'k6/x/fptagent';
  /** Counts each condition in the metric `checks`. Only a threshold on that metric fails the run. */
  export function check<T>(value: T, conditions: Record<string, ((value: T) => unknown) | boolean>, tags?: Tags): boolean;
  export function group<T>(name: string, body: () => T): T;
  export function sleep(seconds: number): void;
  /** Throws, which ends the iteration. */
  export function fail(message?: string): never;
  /** Fixes this user's Math.random. */
  export function randomSeed(seed: number): void;
}

declare module 'k6/metrics' {
  import { Tags } from 'k6/x/fptagent';
  class Metric {
    constructor(name: string, isTime?: boolean);
    readonly name: string;
    add(value: number | boolean, tags?: Tags): boolean;
  }
  export class Counter extends Metric {}
  export class Gauge extends Metric {}
  export class Rate extends Metric {}
  export class Trend extends Metric {}
  export {};
}

declare module 'k6/data' {
  /** A read-only array that is made once, and that all users share. */
  export const SharedArray: new <T>(name: string, make: () => T[]) => readonly T[];
}

declare module 'k6/execution' {
  export const scenario: Readonly<{
    name: string;
    executor: string;
    startTime: number;
    /** From 0 to 1. It is 1 once the scenario starts no more iterations. */
    progress: number;
    iterationInInstance: number;
    /** No two shards share one. */
    iterationInTest: number;
  }>;
  export const vu: Readonly<{ idInTest: number; idInInstance: number; iterationInScenario: number; iterationInInstance: number }>;
  export const instance: Readonly<{
    vusActive: number;
    vusInitialized: number;
    iterationsCompleted: number;
    iterationsInterrupted: number;
    currentTestRunDuration: number;
  }>;
  export const test: Readonly<{ abort(reason?: string): never; options: Record<string, unknown> }>;
  const all: { scenario: typeof scenario; vu: typeof vu; instance: typeof instance; test: typeof test };
  export default all;
}

declare module 'k6/http' {
  import { Duration, Tags } from 'k6/x/fptagent';
  /** An object is sent as a form. */
  export type Body = string | ArrayBuffer | Record<string, string | number | boolean> | null;
  export interface Params {
    headers?: Record<string, string>;
    tags?: Tags;
    timeout?: Duration;
    redirects?: number;
  }
  export interface Response {
    url: string;
    /** This is 0 when no response came, and error then says why. */
    status: number;
    error: string;
    headers: Record<string, string>;
    timings: { duration: number };
    body: string;
    /** The body, or its part at a path such as 'data.items.0.id'. */
    json<T = unknown>(path?: string): T;
  }
  export function get(url: string, params?: Params): Response;
  export function post(url: string, body?: Body, params?: Params): Response;
  export function request(method: string, url: string, body?: Body, params?: Params): Response;
  const all: { get: typeof get; post: typeof post; request: typeof request };
  export default all;
}

declare module 'k6/x/sse' {
  import { Body, Params, Response } from 'k6/http';
  export interface Client {
    on(name: 'open', handler: () => void): void;
    on(name: 'event', handler: (event: { id: string; name: string; data: string }) => void): void;
    on(name: 'error', handler: (error: { error(): string }) => void): void;
    close(): void;
  }
  /** Reads an event stream, and returns when it has ended. */
  export function open(
    url: string,
    params: Omit<Params, 'redirects'> & { method?: string; body?: Body },
    setUp: (client: Client) => void,
  ): Omit<Response, 'body' | 'json'>;
  const all: { open: typeof open };
  export default all;
}
