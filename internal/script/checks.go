package script

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"sync"

	"fptload/internal/record"
)

const (
	maxCheckNames = 100
	maxCheckNotes = 10
)

// node is what a check and a group both have in a summary.
type node struct {
	Name string `json:"name"`
	// Path joins the names from the outermost group on, as the tag of a group does.
	Path string `json:"path"`
	ID   string `json:"id"`
}

func newNode(parent, name string) node {
	path := parent + groupSeparator + name
	return node{Name: name, Path: path, ID: idOf(path)}
}

func idOf(path string) string {
	sum := sha256.Sum256([]byte(path))
	return hex.EncodeToString(sum[:16])
}

type checkCount struct {
	node
	Passes int64 `json:"passes"`
	Fails  int64 `json:"fails"`
	group  string
}

// checkCounts counts each name given to check(), in each group. The checks metric has only their overall rate.
type checkCounts struct {
	mu  sync.Mutex
	all []checkCount
}

func (c *checkCounts) count(group, name string, passed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.all, func(other checkCount) bool { return other.Name == name && other.group == group })
	if i < 0 {
		if len(c.all) >= maxCheckNames { // one last entry counts all further names
			group = ""
			name = "(others)"
		}
		if len(c.all) <= maxCheckNames {
			c.all = append(c.all, checkCount{node: newNode(group, name), group: group})
		}
		i = len(c.all) - 1
	}
	if passed {
		c.all[i].Passes++
	} else {
		c.all[i].Fails++
	}
}

func (c *checkCounts) snapshot() []checkCount {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.all)
}

// report names the checks that failed most. A failed check alone never changes the result.
func (c *checkCounts) report(r *record.Facts) {
	all := c.snapshot()
	slices.SortStableFunc(all, func(a, b checkCount) int { return cmp.Compare(b.Fails, a.Fails) })
	for _, check := range all[:min(len(all), maxCheckNotes)] {
		if check.Fails == 0 {
			break
		}
		name := strings.TrimPrefix(check.Path, groupSeparator)
		r.Warn(fmt.Sprintf("the check %q failed %d of %d times", name, check.Fails, check.Passes+check.Fails))
	}
}

// checkGroup is a group with the checks and the groups inside it.
type checkGroup struct {
	node
	Groups []*checkGroup `json:"groups"`
	Checks []checkCount  `json:"checks"`
}

func newCheckGroup(n node) *checkGroup {
	return &checkGroup{node: n, Groups: []*checkGroup{}, Checks: []checkCount{}}
}

// groupChecks puts each check under its group, and returns the root.
func groupChecks(checks []checkCount) *checkGroup {
	root := newCheckGroup(node{ID: idOf("")})
	for _, check := range checks {
		group := root
		for _, name := range strings.Split(check.group, groupSeparator)[1:] {
			group = group.child(name)
		}
		group.Checks = append(group.Checks, check)
	}
	return root
}

func (g *checkGroup) child(name string) *checkGroup {
	if i := slices.IndexFunc(g.Groups, func(other *checkGroup) bool { return other.Name == name }); i >= 0 {
		return g.Groups[i]
	}
	added := newCheckGroup(newNode(g.Path, name))
	g.Groups = append(g.Groups, added)
	return added
}
