package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"fptload/internal/base/input"
)

const (
	// File is a history's name in a run folder.
	File = "history.jsonl"
	// MaxBytes is the size limit of a history that we read.
	MaxBytes = 512 << 20

	format = 1
	// shortestOp is about the fewest bytes in the line of an operation that we write.
	shortestOp = 64
)

// heading is the first line of the file. Each of the others is an Op.
type heading struct {
	Format int `json:"format"`
	// Ops is the number of lines that follow. It keeps a truncated file from being judged as whole.
	Ops int `json:"ops"`
	Setup
}

// Encode returns the content of history.jsonl.
func (h History) Encode() []byte {
	var out bytes.Buffer
	_ = newEncoder(&out).Encode(heading{format, len(h.Ops), h.Setup}) // plain data always encodes
	_ = WriteOps(&out, h.Ops)
	return out.Bytes()
}

// WriteOps writes a line for each operation. A Partial history with no operations can be continued so.
func WriteOps(w io.Writer, ops []Op) error {
	lines := newEncoder(w)
	for i := range ops {
		if err := lines.Encode(&ops[i]); err != nil {
			return err
		}
	}
	return nil
}

func newEncoder(w io.Writer) *json.Encoder {
	lines := json.NewEncoder(w)
	lines.SetEscapeHTML(false)
	return lines
}

// Load reads a history file, or the one in a run folder.
func Load(path string) (History, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, File)
	}
	text, err := input.ReadText(path, MaxBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return History{}, pointToAnExperiment(err, filepath.Dir(path))
	}
	if err != nil {
		return History{}, err
	}
	return Parse(path, text)
}

// pointToAnExperiment adds to the error of a missing history the path of an experiment's, if dir has one.
func pointToAnExperiment(missing error, dir string) error {
	found, _ := fs.Glob(os.DirFS(dir), "*/*/"+File) // the pattern is a constant
	if len(found) == 0 {
		return missing
	}
	example := filepath.Join(dir, found[0])
	return fmt.Errorf("%w; each experiment has its own history, so name one, such as %s", missing, example)
}

// Parse reads a history, called name in errors.
func Parse(name, text string) (History, error) {
	var h History
	var head heading
	var density input.Density
	number := 0
	for line := range strings.Lines(input.LF(text)) {
		number++
		if strings.TrimSpace(line) == "" {
			continue
		}
		if head.Format == 0 {
			if err := input.Versioned(name, line, "history", format, &head); err != nil {
				return h, err
			}
			if head.Began.IsZero() {
				return h, fmt.Errorf("%s:%d: not a history; give the %s of a run of fptload verify", name, number, File)
			}
			h.Ops = make([]Op, 0, max(min(head.Ops, len(text)/shortestOp), 0))
			continue
		}
		if err := density.Add(line); err != nil {
			return h, fmt.Errorf("%s:%d: not an operation: %w", name, number, err)
		}
		op, err := parseOp(line)
		if err != nil && head.Partial && !strings.HasSuffix(line, "\n") {
			break // fptload was killed while it wrote this line
		}
		if err != nil {
			return h, fmt.Errorf("%s:%d: %w", name, number, err)
		}
		h.Ops = append(h.Ops, op)
	}
	if head.Format == 0 {
		return h, fmt.Errorf("%s: the file is empty; give the %s of a run of fptload verify", name, File)
	}
	if len(h.Ops) < head.Ops {
		return h, fmt.Errorf("%s: the file was cut short: it has %d of its %d operations", name, len(h.Ops), head.Ops)
	}
	if head.Ops > 0 && len(h.Ops) > head.Ops { // a repeated line would be a repeated request
		return h, fmt.Errorf("%s: the file has %d operations, and its first line says %d", name, len(h.Ops), head.Ops)
	}
	h.Setup = head.Setup
	return h, nil
}

var kinds = []Kind{
	OpCreate, OpStart, OpFollow, OpRead, OpAnswer, OpStop, OpRename, OpTitle, OpAudit, OpTrace, OpAgent, OpOther,
}

func parseOp(line string) (op Op, err error) {
	if err := json.Unmarshal([]byte(line), &op); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			return op, fmt.Errorf("not an operation: %q holds a JSON %s", wrong.Field, wrong.Value)
		}
		return op, fmt.Errorf("not a whole line of JSON: %w", err)
	}
	switch {
	case !slices.Contains(kinds, op.Kind):
		return op, fmt.Errorf(`"op" is %.40q, which is no operation`, op.Kind)
	case op.Outcome != OK && op.Outcome != Failed && op.Outcome != Maybe:
		return op, fmt.Errorf(`"outcome" is %.40q; it is %s, %s or %s`, op.Outcome, OK, Failed, Maybe)
	case (op.Stored != nil) != (op.Kind == OpRead && op.Outcome == OK):
		return op, errors.New(`"stored" belongs on each read that is ok, and nowhere else`)
	case (op.Run != nil) != (op.Kind == OpAgent && op.Outcome == OK):
		return op, errors.New(`"run" belongs on each agent operation that is ok, and nowhere else`)
	}
	return op, nil
}
