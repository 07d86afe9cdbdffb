package capacity

import (
	"fmt"
	"net/http"

	"github.com/dustin/go-humanize"

	"fptload/internal/base/stats"
	"fptload/internal/record"
	"fptload/internal/wire/contract"
)

// The values of Capacity.BrokeKind, besides the kinds of symptom.
const (
	modelQuota  = "model-quota"
	modelSlow   = "model-slow"
	agentCPU    = "agent-cpu"
	agentQueue  = "agent-queue"
	rateLimited = "rate-limited"
	slowService = "dependency"
)

// busyCore is the share of one core from which a process counts as out of CPU.
const busyCore = 0.85

// whatBroke names what to change, as far as the failing step shows it.
func (s *search) whatBroke(st *step) (kind, sentence string) {
	seen := st.symptom.detail
	if st.symptom.kind == failures {
		seen = fmt.Sprintf("%s of turns were not good (%s)",
			share(st.judged.Count((*record.Turn).Bad), len(st.judged)), commonestFailure(st.judged, st.run))
	}
	if st.symptom.reason == string(contract.NoModelAnswer) {
		seen = fmt.Sprintf("%s of turns ended as a success without the model's whole answer",
			share(st.judged.Count(func(t *record.Turn) bool { return t.Has(contract.NoModelAnswer) }), len(st.judged)))
	}
	kind, cause := s.cause(st)
	if cause == "" {
		return st.symptom.kind, seen
	}
	return kind, cause + "; " + seen
}

func (s *search) cause(st *step) (kind, words string) {
	model := st.model
	refused := st.judged.Count(func(t *record.Turn) bool { return t.Status == http.StatusTooManyRequests })
	unloaded := s.steps[0]
	before, now := unloaded.Wait, st.Wait
	service, inService := grewMost(unloaded.timeInServices(), st.timeInServices())
	inTurn := stats.Mean(st.turns.Times((*record.Turn).Took)) - s.unloaded.meanTurn
	inAgent, inModel := now.Agent-before.Agent, now.Model-before.Model
	noticeable := max(contract.Span(leastSlowdown), (before.Agent+before.Model)/10)
	switch {
	case model != nil && model.RateLimited > model.Ended/100:
		return modelQuota, fmt.Sprintf("the model's quota: 429 on %s of calls", share(model.RateLimited, model.Ended))
	case st.cores >= busyCore:
		return agentCPU, fmt.Sprintf("the agent's process is at %.0f%% of one core, with %s of memory in all",
			100*st.cores, humanize.IBytes(st.memory))
	case refused > len(st.judged)/100:
		return rateLimited, fmt.Sprintf("a rate limit of the agent or its gateway: 429 on %s of turns",
			share(refused, len(st.judged)))
	// A service that slows a little can fill the agent's workers, so most of the wait may be for those.
	case inService > max(noticeable.Duration(), min(inTurn/2, s.unloaded.meanTurn/2)):
		return slowService, fmt.Sprintf("%s slowed down: each use took %v, against %v with no load", service,
			contract.Span(st.services.Steps[service].Each()), contract.Span(unloaded.services.Steps[service].Each()))
	case model != nil && inAgent > max(noticeable, inModel) && int64(model.PeakOpen) < st.run.Generator.PeakOpen:
		if pool, connections := st.services.Pool(st.turns.ServedAtOnce()); pool != "" {
			return agentQueue, fmt.Sprintf("turns queue inside the agent, and at most %d connections to %s "+
				"were ever open, with %d turns open", connections, pool, st.run.Generator.PeakOpen)
		}
		return agentQueue, fmt.Sprintf("turns queue inside the agent: at most %d model calls were ever open, "+
			"with %d turns open", model.PeakOpen, st.run.Generator.PeakOpen)
	case model != nil && inModel > max(2*noticeable, inAgent):
		name, _ := grewMost(before.Steps, now.Steps)
		return modelSlow, fmt.Sprintf("the model slowed down, most at %q: its part of the wait rose from %v to %v",
			name, before.Model, now.Model)
	}
	return "", ""
}
