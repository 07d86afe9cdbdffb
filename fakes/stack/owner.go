package stack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/client"
	"github.com/shirou/gopsutil/v4/process"
	"golang.org/x/sync/errgroup"
)

// Every container, network and volume of ours has both labels.
const (
	ownerLabel = "fptload.owner"
	stackLabel = "fptload.stack"
)

// owner is the process that made a stack.
type owner struct {
	place   string // within which pid means this process
	pid     int32
	started int64 // in Unix ms, which tells it from a later process with its pid
}

func self(ctx context.Context) owner {
	host, _ := os.Hostname()
	namespace, _ := os.Readlink("/proc/self/ns/pid") // only Linux has them
	o := owner{place: host + "/" + namespace, pid: int32(os.Getpid())}
	o.started, _ = (&process.Process{Pid: o.pid}).CreateTimeWithContext(ctx) // 0 leaves the pid to decide
	return o
}

func (o owner) String() string { return fmt.Sprintf("%d %d %q", o.pid, o.started, o.place) }

// outlived reports whether the owner in a label is known to be dead. In doubt, it lives.
func (o owner) outlived(ctx context.Context, label string) bool {
	var other owner
	if _, err := fmt.Sscanf(label, "%d %d %q", &other.pid, &other.started, &other.place); err != nil || other.place != o.place {
		return false
	}
	p, err := process.NewProcessWithContext(ctx, other.pid)
	if err != nil {
		return errors.Is(err, process.ErrorProcessNotRunning)
	}
	if status, _ := p.StatusWithContext(ctx); slices.Contains(status, process.Zombie) {
		return true
	}
	// A start time is worked out from the boot time, which moves when the clock is set.
	const drift = 24 * time.Hour
	started, err := p.CreateTimeWithContext(ctx)
	return err == nil && other.started > 0 && started-other.started > drift.Milliseconds()
}

// sweep removes what killed runs have left.
func (d *Docker) sweep(ctx context.Context) error {
	return d.remove(ctx, ownerLabel, func(labels map[string]string) bool { return d.owner.outlived(ctx, labels[ownerLabel]) })
}

// remove removes the containers, networks and volumes that have the label and are picked. It works after Ctrl-C too.
func (d *Docker) remove(ctx context.Context, label string, picked func(labels map[string]string) bool) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	filter := client.Filters{}.Add("label", label)
	containers, listErr := d.api.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: filter})
	var removing errgroup.Group
	for _, c := range containers.Items {
		if picked(c.Labels) {
			removing.Go(func() error {
				return removed(d.api.ContainerRemove(ctx, c.ID, client.ContainerRemoveOptions{Force: true, RemoveVolumes: true}))
			})
		}
	}
	errs := []error{listErr, removing.Wait()}

	networks, err := d.api.NetworkList(ctx, client.NetworkListOptions{Filters: filter})
	errs = append(errs, err)
	for _, n := range networks.Items {
		if picked(n.Labels) {
			errs = append(errs, removed(d.api.NetworkRemove(ctx, n.ID, client.NetworkRemoveOptions{})))
		}
	}
	volumes, err := d.api.VolumeList(ctx, client.VolumeListOptions{Filters: filter})
	errs = append(errs, err)
	for _, v := range volumes.Items {
		if picked(v.Labels) {
			errs = append(errs, removed(d.api.VolumeRemove(ctx, v.Name, client.VolumeRemoveOptions{Force: true})))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("what has the Docker label %s could not be removed: %w", label, err)
	}
	return nil
}

// removed forgives what comes of another run sweeping at the same moment.
func removed[T client.ContainerRemoveResult | client.NetworkRemoveResult | client.VolumeRemoveResult](_ T, err error) error {
	if errdefs.IsNotFound(err) || errdefs.IsConflict(err) || errdefs.IsPermissionDenied(err) { // the last is "has active endpoints"
		return nil
	}
	return err
}
