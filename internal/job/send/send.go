// Package send plays one turn, and can keep its bytes in a file.
package send

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"fptload/internal/base/input"
	"fptload/internal/base/plain"
	"fptload/internal/job"
	"fptload/internal/target"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/client"
	"fptload/internal/wire/contract"
	"fptload/internal/wire/recording"
)

// Config is a turn to send.
type Config struct {
	Target target.Spec
	// RunID and ThreadID default to new ones.
	RunID, ThreadID, Input string
	Resume                 *contract.Resume
	// Record is a new file for the recording, and ListenOn how long it goes on past a timeout.
	Record   string
	ListenOn time.Duration
	// Show is called before the turn. It gives the callbacks for the frames, and one for the verdict.
	Show func(agent *client.Client) (client.Options, func(*contract.Verdict) error)
	// Log gets the lines about the recording.
	Log io.Writer
}

// Turn sends the turn, and returns its verdict.
func Turn(ctx context.Context, config Config) (*contract.Verdict, error) {
	var recordingBudget *recording.Budget
	if config.Record != "" {
		if err := checkNewFile(config.Record); err != nil {
			return nil, input.Bad(fmt.Errorf("--record: %w", err))
		}
		recordingBudget = recording.NewBudget(client.RecordingBytes)
	}
	var engineConfig engine.Config
	t, err := job.StartAgent(ctx, config.Target, &engineConfig)
	defer func() { _ = t.Close() }() // also after an error
	if err != nil {
		return nil, err
	}
	engineConfig.Proof = nil // one turn needs none
	if err := t.Target.Launch(ctx); err != nil {
		return nil, err
	}

	request := t.Client.NewRequest(cmp.Or(config.ThreadID, client.NewThreadID()), config.Input)
	request.RunID = cmp.Or(config.RunID, request.RunID)
	request.Resume = config.Resume
	options, showVerdict := config.Show(t.Client)
	flushDeltas := maskDeltas(t.Client.Config().Masker, &options)
	e := engine.New(engineConfig)
	_, played, err := e.PlayTaped(ctx, &engine.Turn{Request: request, Options: options}, recordingBudget)
	if err != nil {
		return nil, err
	}
	flushDeltas()
	verdict := t.Client.Masked(played.Verdict)
	err = showVerdict(&verdict)
	if recordingBudget == nil {
		played.Discard()
		return &verdict, err
	}
	return &verdict, errors.Join(err, config.save(ctx, played))
}

func (c *Config) save(ctx context.Context, played *client.Turn) error {
	code := played.Verdict.Code
	if code.Timeout() && code != contract.ConnectTimeout && c.ListenOn > 0 {
		fmt.Fprintf(c.Log, "listening on for up to %v, to learn when the frames would have come\n", c.ListenOn)
	}
	kept := played.Keep(ctx, c.ListenOn)
	if late := kept.Late; late != nil && late.Timings.TTFB != 0 {
		fmt.Fprintf(c.Log, "the first frame came after %v, and %d frames within %v\n",
			late.Timings.TTFB, late.Frames, late.Timings.Stream)
	} else if late != nil {
		fmt.Fprintf(c.Log, "still no frame after %v\n", late.Timings.Stream)
	}
	if err := kept.Save(c.Record); err != nil {
		return err
	}
	next := plain.Command("fptload", "diagnose", "--recording", c.Record)
	fmt.Fprintf(c.Log, "saved %s; see `%s`\n", plain.Line(c.Record), next)
	return nil
}

// checkNewFile checks, before the turn is sent, that path can be written and would replace no file.
func checkNewFile(path string) error {
	if info, err := os.Stat(path); err == nil && (info.Size() > 0 || !info.Mode().IsRegular()) {
		return fmt.Errorf("%s exists, and is never overwritten; name a new file", path)
	}
	probe, err := os.CreateTemp(filepath.Dir(path), ".probe")
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w", filepath.Dir(path), errors.Unwrap(err))
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}
