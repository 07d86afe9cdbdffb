package contract

import (
	"net/netip"
	"net/url"
)

// URLFault says why the Console would refuse a base URL (E2), or "".
func URLFault(base *url.URL) string {
	switch {
	case base.Scheme != "https":
		return "the base URL is not https"
	case base.User != nil:
		return "the base URL holds credentials"
	}
	return ""
}

var (
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	// reserved lists IANA's special-purpose ranges for which netip has no method.
	reserved = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"),
		netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("192.0.2.0/24"),
		netip.MustParsePrefix("192.88.99.0/24"),
		netip.MustParsePrefix("198.18.0.0/15"),
		netip.MustParsePrefix("198.51.100.0/24"),
		netip.MustParsePrefix("203.0.113.0/24"),
		netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("2001::/23"),
		netip.MustParsePrefix("2001:db8::/32"),
		netip.MustParsePrefix("2002::/16"),
		netip.MustParsePrefix("3fff::/20"),
	}
)

// AddressFault says why the Console would not connect to addr (E2), or "".
func AddressFault(addr netip.Addr) string {
	addr = addr.Unmap().WithZone("")
	if class := addressClass(addr); class != "" {
		return addr.String() + " is a " + class + " address"
	}
	return ""
}

func addressClass(addr netip.Addr) string {
	switch {
	case addr.IsLoopback():
		return "loopback"
	case addr.IsPrivate():
		return "private"
	case addr.IsLinkLocalUnicast():
		return "link-local"
	case addr.IsMulticast():
		return "multicast"
	case addr.Is6() && !globalIPv6.Contains(addr):
		return "reserved"
	}
	for _, prefix := range reserved {
		if prefix.Contains(addr) {
			return "reserved"
		}
	}
	return ""
}
