package stack

import (
	"context"
	"path"
	"strings"

	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
)

// Users of testcontainers can set a registry prefix, which names a mirror of Docker Hub. The library
// puts it before every image name that has no registry, also that of an image which is only on this
// machine. We apply it to pulls alone.

func hubPrefix() string { return testcontainers.ReadConfig().Config.HubImageNamePrefix }

// mirrored is the name to pull an image by.
func mirrored(prefix, image string) string {
	first, _, hasPath := strings.Cut(image, "/")
	namesRegistry := hasPath && (strings.ContainsAny(first, ".:") || first == "localhost")
	if prefix == "" || namesRegistry {
		return image
	}
	return path.Join(prefix, image)
}

// exactName gives a name for a local image that testcontainers will not change. If a prefix is set,
// that is a new tag in a registry that cannot exist.
func (d *Docker) exactName(ctx context.Context, image string) (string, error) {
	if hubPrefix() == "" {
		return image, nil
	}
	found, err := d.inspect(ctx, image)
	if err != nil {
		return "", err
	}
	name := "fptload.invalid/local/image:" + strings.TrimPrefix(found.ID, "sha256:")
	_, err = d.api.ImageTag(ctx, client.ImageTagOptions{Source: found.ID, Target: name})
	return name, err
}
