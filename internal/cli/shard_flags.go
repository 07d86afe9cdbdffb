package cli

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"fptload/internal/record"
	"fptload/internal/traffic/engine"
)

// shardFlags make one run a part of a larger one.
type shardFlags struct {
	shard   record.Shard
	startAt time.Time
}

func (f *shardFlags) add(cmd *cobra.Command) {
	shard := value[record.Shard]{to: &f.shard, kind: "I/N", parse: parseShard, format: formatShard}
	cmd.Flags().Var(shard, "shard",
		"run only the Ith of N equal parts of the plan, from 1; job/N takes I from a Kubernetes Indexed Job")
}

func (f *shardFlags) addStart(cmd *cobra.Command) {
	startAt := value[time.Time]{to: &f.startAt, kind: "time", parse: parseTime, format: formatTime}
	cmd.Flags().Var(startAt, "start-at",
		"wait until this time, such as 2030-01-31T02:00:00Z, so that shards start together")
}

func (f *shardFlags) apply(cmd *cobra.Command, config *engine.Config) {
	config.Shard = f.shard
	config.StartAt = f.startAt
	if f.shard.Count > 0 && !cmd.Flags().Changed("seed") {
		config.Seed = 1 // all shards need the same seed, or each would split a different plan
	}
}

func parseShard(text string) (s record.Shard, err error) {
	if count, inJob := strings.CutPrefix(text, "job/"); inJob {
		index, err := strconv.Atoi(os.Getenv("JOB_COMPLETION_INDEX"))
		if err != nil {
			return s, errors.New("job/N needs JOB_COMPLETION_INDEX, which an Indexed Job sets; " +
				"elsewhere give I/N, such as 2/3")
		}
		text = fmt.Sprintf("%d/%s", index+1, count)
	}
	// The newline makes Sscanf refuse any text after N.
	_, err = fmt.Sscanf(text+"\n", "%d/%d\n", &s.Index, &s.Count)
	if err != nil || s.Index < 1 || s.Index > s.Count || s.Count > record.MaxShards {
		return s, fmt.Errorf("give I/N with I from 1 to N and N up to %d, such as 2/3", record.MaxShards)
	}
	return s, nil
}

func formatShard(s record.Shard) string {
	if s.Count == 0 {
		return ""
	}
	return fmt.Sprintf("%d/%d", s.Index, s.Count)
}

func formatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339)
}

func parseTime(text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return t, errors.New("give a time with its zone, such as 2030-01-31T02:00:00Z or 2030-01-31T09:00:00+07:00")
	}
	return t, nil
}
