package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"fptload/internal/contract"
	"fptload/internal/engine"
	"fptload/internal/plain"
	"fptload/internal/recording"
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
	// Frames may carry the recorded ids, and under any others the Console would drop them (S4).
	fmt.Fprintf(cmd.ErrOrStderr(), "Replaying a turn that ended as %s. To see it again:\n  %s\n",
		plain.Line(recorded.Verdict.Reason()), engine.SendCommand("http://"+ln.Addr().String(), recordedFlags(recorded), &recorded.Request))
	announce(cmd, "http", ln.Addr())
	return serve(cmd.Context(), ln, recorded, f.grace)
}

// recordedFlags make send judge under the rules that the recording was judged under.
func recordedFlags(r *recording.Recording) (flags []string) {
	values := func(l contract.Limits, profile contract.Profile) []string {
		return []string{
			l.TTFB.String(), l.Idle.String(), l.Turn.String(),
			strconv.Itoa(l.FrameBytes), strconv.Itoa(l.StreamBytes), strconv.Itoa(l.Frames), string(cmp.Or(profile, contract.EOS)),
		}
	}
	usual, used := values(contract.DefaultLimits(), contract.EOS), values(cmp.Or(r.Limits, contract.DefaultLimits()), r.Profile)
	for i, name := range []string{"--ttfb-timeout", "--idle-timeout", "--turn-timeout", "--max-frame-bytes", "--max-stream-bytes", "--max-frames", "--profile"} {
		if used[i] != usual[i] {
			flags = append(flags, name, used[i])
		}
	}
	return flags
}
