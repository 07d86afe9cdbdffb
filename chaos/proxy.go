package chaos

import (
	"fptload/chaos/fault"
	"fptload/chaos/proxy"
)

// ProxyConfig says where a fault proxy listens and where it sends requests.
type ProxyConfig = proxy.Config

// StartProxy starts a fault proxy. The given faults are active from its first request. The caller must close it.
func StartProxy(config ProxyConfig, faults ...string) (*proxy.Proxy, error) {
	return proxy.Start(config, faults...)
}

// Faults lists the faults as text for people, each with its settings at their defaults.
func Faults() string { return fault.Help() }
