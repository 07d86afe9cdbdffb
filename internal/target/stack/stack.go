// Package stack starts the fakes that an experiment needs, in this process or
// in containers, and removes them again. docs/reference/containers.md is its manual.
package stack

import (
	"context"

	"fptload/fakes/agent"
	"fptload/fakes/console"
	"fptload/fakes/model"
)

// Stack is the services of one experiment. Every URL that it gives is on loopback.
type Stack interface {
	// StartAgent starts the fake agent, or the user's image if the stack has one.
	StartAgent(context.Context, agent.Config) (url string, err error)
	// StartModel starts the fake model. Call it before StartAgent.
	StartModel(context.Context, model.Config) (url string, err error)
	// StartConsoles starts instances that share their storage.
	StartConsoles(context.Context, console.Config) (urls []string, err error)
	// Logs are those of each service that keeps its own, by name.
	Logs(context.Context) map[string]string
	// Close leaves nothing behind, however far the start got.
	Close(context.Context) error
}

// The hosts of a stack in containers, by which they also reach each other.
const (
	Postgres = "postgres"
	Redis    = "redis"
	Agent    = "agent"
	Proxy    = "proxy"
	Nginx    = "nginx"
	Console1 = "console-1"
	Console2 = "console-2"
)

// Hosts lists those that a HostFault can hit, in the order in which they can start.
func Hosts() []string { return []string{Postgres, Redis, Agent, Console1, Console2} }
