-- One schema for PostgreSQL and SQLite. Times are Unix milliseconds.

-- +goose Up
CREATE TABLE conversations (
    id        TEXT PRIMARY KEY,
    user_id   TEXT NOT NULL,
    title     TEXT NOT NULL DEFAULT '',
    titled_by TEXT NOT NULL DEFAULT '' -- '', 'message', 'model' or 'user'
);

CREATE TABLE turns (
    id              TEXT PRIMARY KEY,
    conversation_id TEXT NOT NULL REFERENCES conversations (id),
    position        INTEGER NOT NULL,
    parent_id       TEXT NOT NULL,
    thread_id       TEXT NOT NULL,
    user_id         TEXT NOT NULL,
    department      TEXT NOT NULL,
    agent           TEXT NOT NULL,
    model           TEXT NOT NULL,
    input           TEXT NOT NULL,
    status          TEXT NOT NULL,
    code            TEXT NOT NULL DEFAULT '',
    message         TEXT NOT NULL DEFAULT '',
    run_id          TEXT NOT NULL,
    run_ids         TEXT NOT NULL, -- every run so far, joined by spaces
    stop_wanted     BOOLEAN NOT NULL DEFAULT FALSE,
    last_seq        INTEGER NOT NULL DEFAULT 0,
    last_trace      INTEGER NOT NULL DEFAULT 0,
    calls           INTEGER NOT NULL DEFAULT 0,
    input_tokens    BIGINT NOT NULL DEFAULT 0,
    output_tokens   BIGINT NOT NULL DEFAULT 0,
    context_size    BIGINT NOT NULL DEFAULT 0,
    started_at      BIGINT NOT NULL,
    run_started_at  BIGINT NOT NULL,
    alive_at        BIGINT NOT NULL,
    ended_at        BIGINT NOT NULL DEFAULT 0,
    UNIQUE (conversation_id, position)
);
CREATE INDEX turns_by_status ON turns (status, run_started_at);

CREATE TABLE blocks (
    turn_id TEXT NOT NULL REFERENCES turns (id),
    seq     INTEGER NOT NULL,
    body    TEXT NOT NULL -- JSON, because PostgreSQL's text cannot hold the NUL that an agent may send
);
CREATE UNIQUE INDEX blocks_once ON blocks (turn_id, seq);

CREATE TABLE requests (
    id       TEXT PRIMARY KEY,
    turn_id  TEXT NOT NULL REFERENCES turns (id),
    seq      INTEGER NOT NULL,
    decision TEXT NOT NULL DEFAULT '',
    UNIQUE (turn_id, seq)
);

CREATE TABLE steps (
    turn_id TEXT NOT NULL REFERENCES turns (id),
    call_no INTEGER NOT NULL,
    model   TEXT NOT NULL,
    PRIMARY KEY (turn_id, call_no)
);

CREATE TABLE guardrails (
    turn_id TEXT NOT NULL REFERENCES turns (id),
    id      TEXT NOT NULL,
    body    TEXT NOT NULL,
    PRIMARY KEY (turn_id, id)
);

CREATE TABLE traces (
    turn_id      TEXT NOT NULL REFERENCES turns (id),
    number       INTEGER NOT NULL,
    call_key     TEXT NOT NULL,
    writer       TEXT NOT NULL,
    tool_call_id TEXT NOT NULL,
    tool         TEXT NOT NULL,
    input        TEXT NOT NULL,
    answer       TEXT,
    started_at   BIGINT NOT NULL,
    ms           BIGINT NOT NULL,
    PRIMARY KEY (turn_id, number),
    UNIQUE (turn_id, call_key)
);

-- T7: no foreign key, because audit and chat are kept for different times.
CREATE TABLE audit (
    conversation_id TEXT NOT NULL,
    turn_id         TEXT NOT NULL,
    call_no         INTEGER NOT NULL,
    user_id         TEXT NOT NULL,
    department      TEXT NOT NULL,
    agent           TEXT NOT NULL,
    model           TEXT NOT NULL,
    input_tokens    BIGINT NOT NULL,
    output_tokens   BIGINT NOT NULL,
    at              BIGINT NOT NULL
);
CREATE INDEX audit_by_conversation ON audit (conversation_id);
CREATE INDEX audit_by_department ON audit (department);

CREATE TABLE breaker (state TEXT NOT NULL);
INSERT INTO breaker (state) VALUES ('{}');
