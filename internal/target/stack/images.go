package stack

import (
	"context"
	"fmt"
	"time"

	"github.com/containerd/errdefs"
	"github.com/moby/moby/api/pkg/authconfig"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
)

// Images name what a stack runs. An empty name has a default.
type Images struct {
	// Own holds fptload. By default it is made from the running binary.
	Own string
	// These default to the stand-ins of `make images` where they are present, and else to the official images.
	Postgres, Redis, Nginx string
	// Agent takes the place of the fake agent.
	Agent UserAgent
	// Console takes the place of the fake console.
	Console UserConsole
}

// UserAgent is an agent of the user's own, in an image.
type UserAgent struct {
	Image string
	Port  int
	Path  string // of its base URL
	Env   map[string]string
}

// pullSilence is how long a pull may make no progress.
const pullSilence = time.Minute

// Prepare fills in the defaults, and pulls or makes the images of the given hosts.
func (d *Docker) Prepare(ctx context.Context, images Images, hosts []string) (Images, error) {
	for _, host := range hosts {
		var err error
		switch {
		case host == Postgres:
			images.Postgres, err = d.choose(ctx, images.Postgres, "fptload-postgres", "postgres:17", "--postgres-image")
		case host == Redis:
			images.Redis, err = d.choose(ctx, images.Redis, "fptload-redis", "redis:7.2", "--redis-image")
		case host == Nginx:
			images.Nginx, err = d.choose(ctx, images.Nginx, "fptload-nginx", "nginx:1.30", "--nginx-image")
		case host == Agent && images.Agent.Image != "":
			images.Agent.Image, err = d.obtain(ctx, images.Agent.Image, "build or pull it first")
		case (host == Console1 || host == Console2) && images.Console.Image != "":
			images.Console.Image, err = d.obtain(ctx, images.Console.Image, "build or pull it first")
		case images.Own != "":
			images.Own, err = d.obtain(ctx, images.Own, "`fptload fake image` makes one")
		default:
			images.Own, err = d.imageOfSelf(ctx)
		}
		if err != nil {
			return images, err
		}
	}
	return images, nil
}

func (d *Docker) choose(ctx context.Context, named, standIn, official, flag string) (string, error) {
	if named != "" {
		return d.obtain(ctx, named, "check "+flag)
	}
	if _, err := d.inspect(ctx, standIn); err == nil {
		return standIn, nil
	}
	return d.obtain(ctx, official, "name another with "+flag+", or run `make images` for a stand-in")
}

func (d *Docker) inspect(ctx context.Context, image string) (client.ImageInspectResult, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return d.api.ImageInspect(ctx, image)
}

// obtain pulls a missing image once, and returns the name that it has on this machine.
// testcontainers would keep trying for a quarter of an hour.
func (d *Docker) obtain(ctx context.Context, image, remedy string) (string, error) {
	_, err := d.inspect(ctx, image)
	if errdefs.IsNotFound(err) {
		image = mirrored(hubPrefix(), image)
		_, err = d.inspect(ctx, image)
	}
	if errdefs.IsNotFound(err) {
		err = d.pull(ctx, image)
	}
	if err != nil {
		return image, fmt.Errorf("the image %s is not here and could not be pulled; %s (%w)", image, remedy, err)
	}
	return image, nil
}

func (d *Docker) pull(ctx context.Context, image string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(pullSilence, cancel)
	defer silence.Stop()
	var options client.ImagePullOptions
	if _, login, err := testcontainers.DockerImageAuth(ctx, image); err == nil {
		options.RegistryAuth, _ = authconfig.Encode(login) // strings always encode
	}
	progress, err := d.api.ImagePull(ctx, image, options)
	if err != nil {
		return err
	}
	for message, err := range progress.JSONMessages(ctx) {
		silence.Reset(pullSilence)
		if err != nil {
			return err
		}
		if message.Error != nil {
			return message.Error
		}
	}
	return nil
}
