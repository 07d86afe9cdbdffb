package fault

import (
	"fptload/chaos/internal/wire"
)

var noConnect = &kind{
	name:     "no-connect",
	summary:  "no new connection ever completes, as behind a firewall that drops packets (Linux only)",
	listener: (*wire.Listener).Ignore,
}
