package script

import (
	"cmp"
	"crypto/tls"
	"maps"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"fptload/internal/base/input/js"
	"fptload/internal/wire/client"
)

// webOptions are the options about requests and connections. The zero value has k6's defaults.
type webOptions struct {
	userAgent               string
	hosts                   map[string][]netip.Addr
	insecure                bool
	minTLS, maxTLS          uint16
	noReuse                 bool
	noReuseAcrossIterations bool
	rps                     int64

	redirects           *int64
	batch, batchPerHost int64
	discardBodies       bool
	keepCookies         bool
	throws              bool
}

var webOptionNames = []string{
	"batch", "batchPerHost", "discardResponseBodies", "hosts", "insecureSkipTLSVerify", "maxRedirects",
	"noConnectionReuse", "noCookiesReset", "noVUConnectionReuse", "rps", "throw", "tlsVersion", "userAgent",
}

func (o *webOptions) read(v js.Value) {
	o.userAgent = v.Get("userAgent").TextOr("")
	if !httpguts.ValidHeaderFieldValue(o.userAgent) {
		v.Get("userAgent").Fail("the value holds a line break or a control character")
	}
	o.hosts = readHosts(v.Get("hosts"))
	o.insecure = v.Get("insecureSkipTLSVerify").Bool()
	o.noReuse = v.Get("noConnectionReuse").Bool()
	o.noReuseAcrossIterations = v.Get("noVUConnectionReuse").Bool()
	o.rps = v.Get("rps").CountOr(0, 0, maxRate)
	o.discardBodies = v.Get("discardResponseBodies").Bool()
	o.keepCookies = v.Get("noCookiesReset").Bool()
	o.throws = v.Get("throw").Bool()
	o.redirects = new(v.Get("maxRedirects").CountOr(defaultRedirects, 0, maxRedirects))
	// A script's 0 means no limit.
	o.batch = cmp.Or(v.Get("batch").CountOr(defaultBatch, 0, maxBatch), maxBatch)
	o.batchPerHost = cmp.Or(v.Get("batchPerHost").CountOr(defaultBatchPerHost, 0, maxBatch), maxBatch)
	if version := v.Get("tlsVersion"); version.IsObject() {
		o.minTLS = readTLSVersion(version.Only("min", "max").Get("min"))
		o.maxTLS = readTLSVersion(version.Get("max"))
	} else {
		o.minTLS = readTLSVersion(version)
		o.maxTLS = o.minTLS
	}
}

var tlsVersions = map[string]uint16{"tls1.2": tls.VersionTLS12, "tls1.3": tls.VersionTLS13}

func readTLSVersion(v js.Value) uint16 {
	if !v.Given() {
		return 0
	}
	return tlsVersions[choice(v, "", slices.Sorted(maps.Keys(tlsVersions))...)]
}

func readHosts(v js.Value) map[string][]netip.Addr {
	hosts := map[string][]netip.Addr{}
	for _, key := range v.Keys() {
		name, nameErr := client.HostName(key)
		addr, err := netip.ParseAddr(v.Get(key).Text())
		if nameErr != nil || err != nil || strings.ContainsAny(key, "*:") {
			v.Get(key).Fail("give a name and an IP address, with no port and no *, " +
				"as in { 'chat.example.com': '10.0.0.7' }")
		}
		hosts[name] = []netip.Addr{addr}
	}
	return hosts
}

func (o *webOptions) redirectLimit() int64 {
	if o.redirects == nil {
		return defaultRedirects
	}
	return *o.redirects
}

func (o *webOptions) responseType() string {
	if o.discardBodies {
		return noBody
	}
	return textBody
}

// apply puts the options into the configuration of the flags, which outrank them.
// It reports whether the script has any such option.
func (o *webOptions) apply(config *client.Config) (changed bool) {
	if o.userAgent == "" && len(o.hosts) == 0 && !o.insecure && !o.noReuse && o.minTLS+o.maxTLS == 0 {
		return false
	}
	config.NoReuse = config.NoReuse || o.noReuse

	config.TLS = cmp.Or(config.TLS, &tls.Config{}).Clone()
	config.TLS.InsecureSkipVerify = config.TLS.InsecureSkipVerify || o.insecure
	config.TLS.MinVersion = o.minTLS
	config.TLS.MaxVersion = o.maxTLS

	hosts := maps.Clone(o.hosts)
	maps.Copy(hosts, config.Hosts)
	config.Hosts = hosts

	header := http.Header{}
	if o.userAgent != "" {
		header.Set("User-Agent", o.userAgent)
	}
	maps.Copy(header, config.Header)
	config.Header = header
	return true
}
