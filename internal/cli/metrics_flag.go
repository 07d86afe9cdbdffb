package cli

import (
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"fptload/internal/engine"
	"fptload/internal/report/live"
)

const metricsListen = "metrics-listen"

// metricsFlag is --metrics-listen.
type metricsFlag struct{ addr string }

func (f *metricsFlag) add(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.addr, metricsListen, "", "serve Prometheus metrics at /metrics on this `address` during the run, such as 127.0.0.1:9464")
}

// listen serves metrics until the command ends. Without the flag it gives nil.
func (f *metricsFlag) listen(cmd *cobra.Command) (metrics *live.Metrics, err error) {
	if cmd.Flags().Changed(metricsListen) {
		ln, err := listen(cmd.Context(), "--"+metricsListen, f.addr)
		if err != nil {
			return nil, err
		}
		metrics = live.New()
		routes := http.NewServeMux()
		routes.Handle("GET /metrics", metrics)
		go func() { _ = serve(cmd.Context(), ln, routes, 0) }() // a run is worth more than its dashboard
		fmt.Fprintf(cmd.ErrOrStderr(), "metrics http://%s/metrics\n", ln.Addr())
	}
	return metrics, nil
}

// start is listen for a command that plays turns.
func (f *metricsFlag) start(cmd *cobra.Command) ([]engine.Observer, error) {
	metrics, err := f.listen(cmd)
	if metrics == nil {
		return nil, err
	}
	return []engine.Observer{metrics}, nil
}
