package diagnose

import "slices"

// Cause is why the first frame is late.
type Cause string

// The causes.
const (
	Healthy            Cause = "healthy"
	Unreachable        Cause = "unreachable"
	SlowConnect        Cause = "slow-connect"
	ColdStart          Cause = "cold-start"
	Compression        Cause = "compression"
	BufferedResponse   Cause = "buffered-response"
	LateFirstFrame     Cause = "late-first-frame"
	Queueing           Cause = "queueing"
	UnterminatedFrames Cause = "unterminated-frames"
	Inconclusive       Cause = "inconclusive"

	NoisyNeighbor  Cause = "noisy-neighbor"
	SlowInput      Cause = "slow-input"
	BadReplica     Cause = "bad-replica"
	LongThread     Cause = "long-thread"
	SlowAttachment Cause = "slow-attachment"
	AfterIdle      Cause = "after-idle"
	Intermittent   Cause = "intermittent"
)

// hasExperiment reports whether the chaos experiment of the cause's name puts it in front of a healthy agent.
func (c Cause) hasExperiment() bool {
	return slices.Contains([]Cause{
		Unreachable, SlowConnect, ColdStart, Compression,
		BufferedResponse, LateFirstFrame, Queueing, UnterminatedFrames,
	}, c)
}

// remedy is what to do about a cause.
type remedy struct {
	meaning string
	fixer   string // who has to act
	// The usual fix on each kind of platform.
	nginx, express, starlette, serverless, noCode string
}

const (
	agentTeam      = "the agent's team"
	infrastructure = "whoever runs the infrastructure"
	eitherTeam     = "the agent's team, with whoever runs any proxy in front of it"
	adapter        = "put a small adapter in front that answers at once with a heartbeat, " +
		"and relays the answer when it comes"
	notTheProxy = "nothing to change: the wait is in the agent"
)

var remedies = map[Cause]remedy{
	Healthy:      {meaning: "the first frame is on time"},
	Inconclusive: {meaning: "the turns do not point to one cause"},
	Unreachable: {
		meaning: "no connection can be made", fixer: infrastructure,
		nginx:      "check listen and server_name, and that ssl_certificate holds the whole chain",
		express:    "listen on 0.0.0.0, on the port that the proxy or the platform sends to",
		starlette:  "start uvicorn with --host 0.0.0.0, on the port that the proxy or the platform sends to",
		serverless: "allow public ingress, and check the custom domain's DNS record and certificate",
		noCode:     "publish the workflow, and use its public https address",
	},
	SlowConnect: {
		meaning: "a new connection takes too long", fixer: infrastructure,
		nginx: "open the firewall to the Console; raise worker_connections and the listen backlog; " +
			"keep upstream connections alive",
		express:    "keep the event loop free, so that it accepts connections; raise the backlog of listen()",
		starlette:  "move blocking calls off the event loop; raise uvicorn's --backlog",
		serverless: "check the ingress allow-list, and remove DNS records (AAAA too) that lead nowhere",
		noCode:     "check the host's IP allow-list, and any tunnel in front of it",
	},
	ColdStart: {
		meaning: "only the first turn is late", fixer: eitherTeam,
		nginx:      "send traffic to a new instance only once it is ready",
		express:    "load models and open clients before listen(), not in the first request",
		starlette:  "load models and open clients in the lifespan handler, not in the first request",
		serverless: "keep one instance warm (minimum instances, or provisioned concurrency)",
		noCode:     "use a plan that does not sleep when idle",
	},
	Compression: {
		meaning: "a compressor holds the frames back", fixer: eitherTeam,
		nginx:     "gzip off; in the agent's location, or take text/event-stream out of gzip_types",
		express:   "leave /runs out of compression(), or call res.flush() after every res.write()",
		starlette: "leave /runs out of GZipMiddleware, or upgrade to a Starlette that skips text/event-stream",
		serverless: "turn compression off in the gateway or CDN for this route; " +
			"send Cache-Control: no-cache, no-transform",
		noCode: "turn compression off in the host or CDN, " +
			"or have the operator send Accept-Encoding: identity as an agreed header",
	},
	BufferedResponse: {
		meaning: "the reply is collected, and then sent in one burst", fixer: eitherTeam,
		nginx:      "proxy_buffering off; proxy_http_version 1.1; or have the agent send X-Accel-Buffering: no",
		express:    "res.flushHeaders(), then res.write() each frame as it is made; no res.send()",
		starlette:  "return a StreamingResponse over an async generator; no middleware may read the whole body",
		serverless: "turn response streaming on, in the function and in any gateway in front of it",
		noCode:     "choose the streaming response mode; if there is none, " + adapter,
	},
	LateFirstFrame: {
		meaning: "the agent works before it sends anything", fixer: agentTeam,
		nginx:   "nothing to change: the frames pass as they are made",
		express: `res.write(": ok\n\n") before the first await, then a heartbeat every 15 s`,
		starlette: `yield ": ok\n\n" as the generator's first line, then a heartbeat every 15 s; ` +
			"do no slow work before returning the response",
		serverless: "write a heartbeat to the stream before calling the model or any tool",
		noCode:     "send a first frame from the workflow's first step; if it cannot, " + adapter,
	},
	Queueing: {
		meaning: "under load, turns wait for a worker in silence", fixer: agentTeam,
		nginx:   "look for limit_req with a burst, which delays requests, and for too few upstream servers",
		express: "send the headers and a heartbeat before waiting for a pool or a limiter; run more processes",
		starlette: "use async calls (plain def handlers share 40 threads); " +
			"send a heartbeat before waiting for a semaphore; add workers",
		serverless: "raise the concurrency per instance, and the most instances",
		noCode:     "raise the limit on concurrent runs, or " + adapter,
	},
	UnterminatedFrames: {
		meaning: "frames lack the blank line that ends them", fixer: agentTeam,
		nginx:      "nothing to change: the bytes arrive on time",
		express:    "res.write(`data: ${JSON.stringify(frame)}\\n\\n`), with two line feeds",
		starlette:  `yield f"data: {json.dumps(frame)}\n\n", with two line feeds`,
		serverless: "end every frame with two line feeds",
		noCode:     `end the frame's template with two real line breaks, not the characters \n`,
	},
	NoisyNeighbor: {
		meaning: "one kind of turn blocks the whole agent", fixer: agentTeam,
		nginx:   "nothing to change; more upstream servers only spread the stall",
		express: "replace the *Sync calls in that turn's path, and move heavy computing to worker_threads",
		starlette: "find the blocking call in that turn's path (time.sleep, requests, a sync database driver); " +
			"use an async one, or await asyncio.to_thread(...)",
		serverless: "move that work to a job of its own, or lower the concurrency per instance",
		noCode:     "move the heavy step to a workflow of its own, or to a separate worker",
	},
	SlowInput: {
		meaning: "one kind of prompt is worked on before anything is sent", fixer: agentTeam,
		nginx:      "nothing to change, unless a firewall or guardrail module inspects request bodies",
		express:    `res.write(": ok\n\n") before routing, retrieval or any tool that the prompt needs`,
		starlette:  `return the StreamingResponse first; yield ": ok\n\n", then route, search and call tools`,
		serverless: "write a heartbeat to the stream before the step that this prompt needs",
		noCode:     "send a first frame before the workflow branches; if it cannot, " + adapter,
	},
	BadReplica: {
		meaning: "one replica or address is late, and the others are not", fixer: infrastructure,
		nginx: "mark that server down in the upstream block, and log $upstream_addr and $upstream_header_time; " +
			"in HAProxy or Envoy, drain it and turn on health checks",
		express:    "restart that instance; compare its version, settings and memory with the others'",
		starlette:  "restart that instance or worker; compare its version, settings and memory with the others'",
		serverless: "send no traffic to that revision or region, and remove DNS records that are out of date",
		noCode:     "give the host the ticket lines, so that it can find the instance",
	},
	LongThread: {
		meaning: "the wait grows with the length of the conversation", fixer: agentTeam,
		nginx:      notTheProxy,
		express:    `res.write(": ok\n\n") before loading or summarising the history; summarise after the turn`,
		starlette:  `yield ": ok\n\n" before loading or summarising the history; summarise in a background task`,
		serverless: "write a heartbeat before reading the history, and keep a summary of it ready",
		noCode:     "limit the memory to the last few messages",
	},
	SlowAttachment: {
		meaning: "the agent handles a file before it sends anything", fixer: agentTeam,
		nginx:      "nothing to change; check that the agent's way out to the file's host is open and quick",
		express:    `res.write(": ok\n\n") before fetching the file, then a heartbeat every 15 s`,
		starlette:  `fetch and parse the file inside the generator, after yield ": ok\n\n", with heartbeats`,
		serverless: "write a heartbeat to the stream before downloading the file",
		noCode:     "send a first frame before the step that reads files; if it cannot, " + adapter,
	},
	AfterIdle: {
		meaning: "the first turn after a quiet spell is late", fixer: eitherTeam,
		nginx: "set the upstream keepalive_timeout below the idle timeout of any firewall or NAT on the way",
		express: "send a heartbeat before using a pooled connection; " +
			"turn on TCP keepAlive, and close pooled connections before a firewall drops them",
		starlette: "send a heartbeat before using a pooled connection; " +
			"set pool_recycle (SQLAlchemy) or keepalive_expiry (httpx) below the firewall's idle timeout",
		serverless: "keep one instance warm (minimum instances, or provisioned concurrency)",
		noCode:     "use a plan that does not sleep when idle",
	},
	Intermittent: {
		meaning: "some turns are late, and they share nothing that we can see", fixer: eitherTeam,
		nginx: "add_header X-Upstream $upstream_addr always; then diagnose again, to find a bad replica",
		express: `res.write(": ok\n\n") before the first await; ` +
			"look up the ticket's runIds in the logs, and watch the event loop's delay",
		starlette: `yield ": ok\n\n" before any call to a model or a database; ` +
			"look up the ticket's runIds in the logs, and run with PYTHONASYNCIODEBUG=1",
		serverless: "look for new instances starting, or for throttling, at the ticket's times",
		noCode:     "open the runs at the ticket's times, and see which step waited",
	},
}
