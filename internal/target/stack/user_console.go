package stack

import (
	"context"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"time"

	"fptload/fakes/console"
)

// UserConsole is a console of the user's own, in an image.
type UserConsole struct {
	Image string
	Port  int
	// Args replace the image's command. In them and in Env, ${NAME} stands for one of our variables.
	Args []string
	Env  map[string]string
}

// startUserConsoles starts two instances of the user's image on the stack's storage.
// The second waits for the first, which may be migrating the database.
func (s *Containers) startUserConsoles(ctx context.Context, config console.Config, db, redis string) ([]string, error) {
	theirs := s.options.Images.Console
	spec := theirs.service(consoleVariables(config, theirs.Port, s.inside[config.Agent.URL], db, redis))
	var urls []string
	for _, name := range []string{Console1, Console2} {
		spec.name = name
		url, err := s.startOne(ctx, spec)
		if err != nil {
			return nil, err
		}
		urls = append(urls, url)
	}
	return urls, nil
}

// consoleVariables tell a console where its services are, and the times that the experiment assumes.
func consoleVariables(config console.Config, port int, agent, db, redis string) map[string]string {
	millis := func(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }
	var headers strings.Builder
	_ = config.Agent.Header.Write(&headers) // a Builder cannot fail
	return map[string]string{
		"PORT":             strconv.Itoa(port),
		"AGENT_URL":        agent,
		"AGENT_HEADERS":    headers.String(),
		"DATABASE_URL":     db,
		"REDIS_URL":        redis,
		"READER_WINDOW_MS": millis(config.ReaderWindow),
		"REAPER_MS":        millis(config.ReaperInterval),
		"TTFB_TIMEOUT_MS":  millis(config.Agent.Limits.TTFB),
		"IDLE_TIMEOUT_MS":  millis(config.Agent.Limits.Idle),
		"TURN_TIMEOUT_MS":  millis(config.Agent.Limits.Turn),
	}
}

func (c UserConsole) service(variables map[string]string) service {
	// Only the braced form of our own names is replaced, so that a password may hold a dollar sign.
	var pairs []string
	for name, value := range variables {
		pairs = append(pairs, "${"+name+"}", value)
	}
	expand := strings.NewReplacer(pairs...).Replace
	spec := service{image: c.Image, env: maps.Clone(variables), ports: []int{c.Port}, foreign: true}
	for name, value := range c.Env {
		spec.env[name] = expand(value)
	}
	for _, arg := range c.Args {
		spec.command = append(spec.command, expand(arg))
	}
	// A console with no such route is up when it says so.
	spec.ready = answers(c.Port, "/ready", func(status int) bool { return status < http.StatusInternalServerError })
	return spec
}
