package store

import (
	"context"
	"database/sql"
)

// Conversation is a stored conversation, without its turns.
type Conversation struct {
	ID    string `json:"id"`
	User  string `json:"userId"`
	Title string `json:"title"`
}

// CreateConversation stores an untitled conversation.
func (db *DB) CreateConversation(ctx context.Context, id, user string) error {
	return db.call(ctx, func(ctx context.Context) error {
		_, err := db.SQL.ExecContext(ctx, `INSERT INTO conversations (id, user_id) VALUES ($1, $2)`, id, user)
		return err
	})
}

// Conversation returns one conversation.
func (db *DB) Conversation(ctx context.Context, id string) (Conversation, error) {
	return first(list(ctx, db, `SELECT id, user_id, title FROM conversations WHERE id = $1`, storable(id),
		func(rows *sql.Rows) (c Conversation, err error) {
			err = rows.Scan(&c.ID, &c.User, &c.Title)
			return c, err
		}))
}

// Rename sets the user's own title.
func (db *DB) Rename(ctx context.Context, id, title string) error {
	return db.call(ctx, func(ctx context.Context) error {
		_, err := db.SQL.ExecContext(ctx,
			`UPDATE conversations SET title = $2, titled_by = 'user' WHERE id = $1`, id, storable(title))
		return err
	})
}

// Retitle replaces the title made from the first message, and no other (T3).
func (db *DB) Retitle(ctx context.Context, id, title string) error {
	return db.call(ctx, func(ctx context.Context) error {
		_, err := db.SQL.ExecContext(ctx,
			`UPDATE conversations SET title = $2, titled_by = 'model' WHERE id = $1 AND titled_by = 'message'`,
			id, storable(title))
		return err
	})
}

// Breaker returns the stored state of the breaker (H4), as JSON.
func (db *DB) Breaker(ctx context.Context) (state string, err error) {
	err = db.call(ctx, func(ctx context.Context) error {
		return db.SQL.QueryRowContext(ctx, `SELECT state FROM breaker`).Scan(&state)
	})
	return state, err
}

// SwapBreaker stores a new state, or returns turn.ErrFenced if another instance was first.
func (db *DB) SwapBreaker(ctx context.Context, old, state string) error {
	return db.call(ctx, func(ctx context.Context) error {
		return fenced(db.SQL.ExecContext(ctx, `UPDATE breaker SET state = $2 WHERE state = $1`, old, state))
	})
}
