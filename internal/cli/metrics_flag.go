package cli

import (
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"fptload/internal/console/history"
	"fptload/internal/run/report/live"
	"fptload/internal/traffic/engine"
)

const metricsListen = "metrics-listen"

// metricsFlag is --metrics-listen.
type metricsFlag struct {
	addr string
	live *live.Metrics // nil without the flag
}

func (f *metricsFlag) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.addr, metricsListen, "",
		"serve Prometheus metrics at /metrics on this `address` during the run, such as 127.0.0.1:9464")
}

// start serves metrics until the command ends, if the flag is given.
func (f *metricsFlag) start(cmd *cobra.Command) error {
	if !cmd.Flags().Changed(metricsListen) {
		return nil
	}
	ln, err := listen(cmd.Context(), "--"+metricsListen, f.addr)
	if err != nil {
		return err
	}
	f.live = live.New()
	routes := http.NewServeMux()
	routes.Handle("GET /metrics", f.live)
	go func() { _ = serve(cmd.Context(), ln, routes, 0) }() // the run goes on if this server fails
	fmt.Fprintf(cmd.ErrOrStderr(), "metrics http://%s/metrics\n", ln.Addr())
	return nil
}

func (f *metricsFlag) observers() []engine.Observer {
	if f.live == nil {
		return nil
	}
	return []engine.Observer{f.live}
}

func (f *metricsFlag) onOp(op history.Op) {
	if f.live != nil {
		f.live.Operation(string(op.Kind), string(op.Outcome), (op.End - op.Start).Duration())
	}
}
