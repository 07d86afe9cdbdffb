package dependency

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"regexp"
	"strings"
)

// Address is the value of a variable that says where a service is.
type Address struct {
	// HostPort is where to connect.
	HostPort string
	// before and after are the rest of the value, such as a password and the name of a database.
	before, after string
	// web is nil unless the value is an http or https URL.
	web *url.URL
}

// usualPorts are for a URL that gives none. A scheme such as postgresql+asyncpg counts by its first part.
var usualPorts = map[string]string{
	"http": "80", "https": "443", "ws": "80", "wss": "443", "redis": "6379", "rediss": "6379", "valkey": "6379",
	"postgres": "5432", "postgresql": "5432", "mysql": "3306", "mariadb": "3306", "mongodb": "27017",
	"amqp": "5672", "amqps": "5671", "nats": "4222", "bolt": "7687", "neo4j": "7687",
}

// addressForm has the groups: all before the host, the scheme, the host, the port, and all after it.
// It is no full parser of URLs, since drivers accept passwords that one would refuse.
var addressForm = regexp.MustCompile(
	`^((?:jdbc:)?([A-Za-z][\w+.-]*)://(?:[^/?]*@)?)?(\[[\da-fA-F:.]+\]|[\w.-]+)(?::(\d{1,5}))?([/?;].*)?$`)

// ParseAddress reads a URL or host:port. Its errors do not quote the value, which may hold a password.
func ParseAddress(value string) (Address, error) {
	parts := addressForm.FindStringSubmatch(strings.TrimSpace(value))
	if parts == nil {
		return Address{}, errors.New("its value is neither a URL with one host, nor host:port")
	}
	scheme := strings.ToLower(parts[2])
	family, _, _ := strings.Cut(scheme, "+")
	port := cmp.Or(parts[4], usualPorts[family])
	switch {
	case strings.HasSuffix(scheme, "+srv"):
		return Address{}, errors.New("its value names its servers through DNS; give the host and port of one")
	case port == "":
		return Address{}, errors.New("its value has no port; give a URL or host:port")
	}

	a := Address{HostPort: net.JoinHostPort(strings.Trim(parts[3], "[]"), port), before: parts[1], after: parts[5]}
	if scheme == "http" || scheme == "https" {
		path, _, _ := strings.Cut(a.after, "?")
		a.web = &url.URL{Scheme: scheme, Host: strings.TrimSuffix(parts[3]+":"+parts[4], ":"), Path: path}
		// The agent speaks plain HTTP to us, and we speak TLS to the service.
		a.before = "http" + a.before[len(scheme):]
	}
	return a, nil
}

// Write is a route that changes data.
type Write struct {
	// Path is the end of the route's path.
	Path string
	// Key is the header or the JSON field by which the service knows a request that comes again.
	Key string
}

var writeForm = regexp.MustCompile(`^(\S*?[^/\s])/?(?::([\w.-]+))?$`)

// ParseWrite reads PATH or PATH:KEY.
func ParseWrite(text string) (Write, error) {
	if strings.HasSuffix(text, "/"+anyID) {
		return Write{Path: text, Key: usualKey}, nil
	}
	parts := writeForm.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil || strings.Contains(text, "://") {
		return Write{}, errors.New("give the end of a path, such as /payments, or /payments:request_id with its key")
	}
	return Write{Path: "/" + strings.TrimPrefix(parts[1], "/"), Key: cmp.Or(parts[2], usualKey)}, nil
}

const usualKey = "Idempotency-Key"
