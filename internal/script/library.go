package script

import (
	"context"
	"errors"
	"time"

	"github.com/dop251/goja"

	"fptload/internal/base/input/js"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/client"
)

// Library is a script that has no scenarios: Go calls the functions of its default export.
// It has the same imports and globals as any script.
type Library struct{ session *Session }

// LoadLibrary compiles a script and runs its init code. It sends nothing.
// Its k6/http reaches servers as web would, and web's Masker hides secrets in its errors and its log.
func LoadLibrary(ctx context.Context, config Config, web *client.Client) (*Library, error) {
	config.Masker = web.Config().Masker
	s, err := compileScript(config)
	if err != nil {
		return nil, err
	}
	if err := newUser(s, nil, 0).init(ctx); err != nil {
		return nil, err
	}
	session, err := s.Start(Host{Client: web})
	return &Library{session}, err
}

// Close closes the idle connections of k6/http.
func (l *Library) Close() { l.session.Close() }

// Runtime is one copy of a Library. Only one goroutine may use it at a time.
type Runtime struct{ user *user }

// NewRuntime runs the init code in a new runtime.
func (l *Library) NewRuntime(ctx context.Context) (*Runtime, error) {
	u := newUser(l.session.script, l.session, 0)
	return &Runtime{u}, u.init(ctx)
}

// A Call is some work on the default export of a Library.
type Call struct {
	// Path is the keys that lead to what is used, such as {"read", "parse"}. An error that has
	// no line of its own gets the line on which they are written.
	Path  []string
	Limit time.Duration
	// MaySend allows k6/http. What it measures is not kept.
	MaySend bool
}

// Run runs f, which may throw as js.Value does. The error names the file and the line.
// It does not quote the line, which may hold a secret.
func (r *Runtime) Run(ctx context.Context, call Call, f func(rt *goja.Runtime, exported goja.Value)) error {
	u := r.user
	if call.MaySend {
		u.engine = engine.New(engine.Config{Client: u.session.host.Client})
		defer func() { u.engine = nil }()
		if err := u.script.Declare(u.engine.Collector); err != nil {
			return err
		}
	}
	err := u.callWithin(ctx, "the call", call.Limit, func() {
		f(u.rt, js.Named(u.rt, "exports", u.exports).Get("default").Raw)
	})
	known, isScriptError := errors.AsType[*scriptError](err)
	if !isScriptError {
		return err
	}
	if known.at.line == 0 {
		known.at = u.script.findOption(append([]string{"options"}, call.Path...))
	}
	return errors.New(known.brief())
}
