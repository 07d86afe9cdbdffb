package stack

import (
	"slices"
	"testing"
	"time"

	"fptload/fakes/console"
)

func TestAUsersConsoleIsToldItsServices(t *testing.T) {
	theirs := UserConsole{
		Image: "theirs", Port: 3000,
		Args: []string{"--window=${READER_WINDOW_MS}ms"},
		Env:  map[string]string{"PG": "${DATABASE_URL}", "PASSWORD": "a$PORT${b}"},
	}
	config := console.Config{ReaderWindow: 3 * time.Second}
	spec := theirs.service(consoleVariables(config, 3000, "agent", "db", "redis"))
	got := []string{spec.command[0], spec.env["PG"], spec.env["PASSWORD"], spec.env["AGENT_URL"], spec.env["PORT"]}
	if want := []string{"--window=3000ms", "db", "a$PORT${b}", "agent", "3000"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
