package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"fptload/internal/base/plain"
	"fptload/internal/base/repeat"
	"fptload/internal/traffic/engine"
	"fptload/internal/wire/contract"
	"fptload/internal/wire/recording"
)

// replay serves a recording in place of the fake agent.
func (f *fakeAgentFlags) replay(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains([]string{"replay", "listen", "grace"}, flag.Name) {
			err = usage(fmt.Errorf("--replay plays a recording as it is, so --%s cannot go with it", flag.Name))
		}
	})
	if err != nil {
		return err
	}
	recorded, err := recording.Load(f.recording)
	if err != nil {
		return usage(err)
	}
	ln, err := listen(cmd.Context(), "--listen", f.listen)
	if err != nil {
		return err
	}
	// The command repeats the recorded ids, because the Console drops a frame that carries another run's ids (S4).
	again := repeat.Command{Flags: recordedFlags(recorded)}.At("http://" + ln.Addr().String())
	command := engine.SendCommand(again.With("run-id", recorded.Request.RunID), &recorded.Request)
	fmt.Fprintf(cmd.ErrOrStderr(), "Replaying a turn that ended as %s. To see it again:\n  %s\n",
		plain.Line(recorded.Verdict.Reason()), command)
	printBaseURL(cmd, "http", ln.Addr())
	return serve(cmd.Context(), ln, recorded, f.grace)
}

// recordedFlags returns the flags of send for each limit of the recording that is not the default.
func recordedFlags(r *recording.Recording) (flags []repeat.Flag) {
	defaults := contract.DefaultLimits()
	limits := cmp.Or(r.Limits, defaults)
	add := func(name, value, defaultValue string) {
		if value != defaultValue {
			flags = append(flags, repeat.Plain(name, value))
		}
	}
	add("ttfb-timeout", limits.TTFB.String(), defaults.TTFB.String())
	add("idle-timeout", limits.Idle.String(), defaults.Idle.String())
	add("turn-timeout", limits.Turn.String(), defaults.Turn.String())
	add("max-frame-bytes", strconv.Itoa(limits.FrameBytes), strconv.Itoa(defaults.FrameBytes))
	add("max-stream-bytes", strconv.Itoa(limits.StreamBytes), strconv.Itoa(defaults.StreamBytes))
	add("max-frames", strconv.Itoa(limits.Frames), strconv.Itoa(defaults.Frames))
	add("profile", string(cmp.Or(r.Profile, contract.EOS)), string(contract.EOS))
	return flags
}
