package diagnose

import "fmt"

// byGzip holds back every turn that accepts gzip, so the quick probes are enough to show it.
var byGzip = &factor{probed: probes.onlyWithGzip}

func (p probes) onlyWithGzip() (Cause, string) {
	bare := p.sequential[withoutGzip]
	if bare.shape != onTime || !allHaveShape(p.gzipProbes(), lateShapes...) {
		return "", ""
	}
	if last := p.sequential[newConnection]; len(last.Writes) > 0 && !last.compressed() {
		return "", "" // nothing was compressed, so the one good turn was chance
	}
	return Compression, fmt.Sprintf("With Accept-Encoding: gzip, every turn was held back (%s). "+
		"Without it, the first frame took %v.",
		p.sequential[again].Summary(), bare.Verdict.Timings.TTFB)
}
