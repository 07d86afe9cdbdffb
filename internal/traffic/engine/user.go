package engine

import (
	"context"
	"strconv"

	"fptload/internal/traffic/executor"
	"fptload/internal/wire/client"
)

// Agents keep memory, locks and rate limits by userId, so each virtual user has an id of their own (Q2).
const (
	firstUserID = 910_000_000_000_000_000
	// idsPerScenario keeps the users of two scenarios apart.
	idsPerScenario = 1_000_000_000_000
)

// userIDKey holds, in the context of an iteration, the userId of the person who plays it.
type userIDKey struct{}

// countedUser is a user whose iterations the engine counts.
type countedUser struct {
	engine *Engine
	user   executor.User
	// id is the user's own in a closed model. In an open one each arrival is a new person, counted from id.
	id      int64
	arrives bool
}

// counted wraps the users of the nth scenario.
func (e *Engine) counted(nth int, scenario executor.Scenario) executor.Scenario {
	newUser := scenario.NewUser
	_, arrives := scenario.Executor.(executor.Open)
	scenario.NewUser = func(number int) (executor.User, error) {
		user, err := newUser(number)
		id := firstUserID + int64(nth)*idsPerScenario
		if !arrives {
			id += int64(number)
		}
		return countedUser{engine: e, user: user, id: id, arrives: arrives}, err
	}
	return scenario
}

func (u countedUser) Iterate(ctx context.Context, it executor.Iteration) {
	if !u.engine.WarmingUp(it.Planned) {
		u.engine.iterations.Add(1)
	}
	it.Number += u.engine.config.IterationsBefore
	if u.arrives {
		u.id += it.Number + 1
	}
	u.user.Iterate(context.WithValue(ctx, userIDKey{}, strconv.FormatInt(u.id, 10)), it)
}

// userIDOf is the id to send in place of configured. An id that the user or a script chose stays.
func userIDOf(ctx context.Context, configured string) string {
	own, found := ctx.Value(userIDKey{}).(string)
	if found && configured == client.DefaultUserID {
		return own
	}
	return configured
}
