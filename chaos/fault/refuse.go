package fault

import (
	"fptload/chaos/internal/wire"
)

var refuse = &kind{
	name: "refuse", summary: "every new connection is refused",
	listener: (*wire.Listener).Refuse,
}
