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
	place   string // the host and PID namespace in which pid is valid
	pid     int32
	started int64 // in Unix ms; distinguishes it from a later process with the same pid
}

func self(ctx context.Context) owner {
	host, _ := os.Hostname()
	namespace, _ := os.Readlink("/proc/self/ns/pid") // only Linux has them
	o := owner{place: host + "/" + namespace, pid: int32(os.Getpid())}
	// On an error the start time stays 0, and only the pid is compared.
	o.started, _ = (&process.Process{Pid: o.pid}).CreateTimeWithContext(ctx)
	return o
}

func (o owner) String() string { return fmt.Sprintf("%d %d %q", o.pid, o.started, o.place) }

// outlived reports whether the process in an owner label is certainly dead.
// When that cannot be known, such as on another host, it returns false.
func (o owner) outlived(ctx context.Context, label string) bool {
	var other owner
	_, err := fmt.Sscanf(label, "%d %d %q", &other.pid, &other.started, &other.place)
	if err != nil || other.place != o.place {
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
	return d.remove(ctx, ownerLabel, func(labels map[string]string) bool {
		return d.owner.outlived(ctx, labels[ownerLabel])
	})
}

// remove deletes the containers, networks and volumes that have the label and that
// picked accepts. It ignores cancellation, so that it also works after Ctrl-C.
func (d *Docker) remove(ctx context.Context, label string, picked func(labels map[string]string) bool) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), callTimeout)
	defer cancel()
	filter := client.Filters{}.Add("label", label)
	containers, listErr := d.api.ContainerList(ctx, client.ContainerListOptions{All: true, Filters: filter})
	var removing errgroup.Group
	for _, c := range containers.Items {
		if picked(c.Labels) {
			removing.Go(func() error {
				options := client.ContainerRemoveOptions{Force: true, RemoveVolumes: true}
				_, err := d.api.ContainerRemove(ctx, c.ID, options)
				return ignoreRace(err)
			})
		}
	}
	errs := []error{listErr, removing.Wait()}

	networks, err := d.api.NetworkList(ctx, client.NetworkListOptions{Filters: filter})
	errs = append(errs, err)
	for _, n := range networks.Items {
		if picked(n.Labels) {
			_, err := d.api.NetworkRemove(ctx, n.ID, client.NetworkRemoveOptions{})
			errs = append(errs, ignoreRace(err))
		}
	}
	volumes, err := d.api.VolumeList(ctx, client.VolumeListOptions{Filters: filter})
	errs = append(errs, err)
	for _, v := range volumes.Items {
		if picked(v.Labels) {
			_, err := d.api.VolumeRemove(ctx, v.Name, client.VolumeRemoveOptions{Force: true})
			errs = append(errs, ignoreRace(err))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("what has the Docker label %s could not be removed: %w", label, err)
	}
	return nil
}

// ignoreRace drops the errors that occur when another run removes the same things at once.
// Docker reports a network that "has active endpoints" as permission denied.
func ignoreRace(err error) error {
	if errdefs.IsNotFound(err) || errdefs.IsConflict(err) || errdefs.IsPermissionDenied(err) {
		return nil
	}
	return err
}
