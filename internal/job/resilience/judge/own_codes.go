package judge

import (
	"slices"

	"fptload/internal/job/resilience/experiment"
	"fptload/internal/wire/contract"
)

// acceptOwnCodes lets a console name its errors as it likes. A turn that failed with a code which
// we do not know gets the code that the fault which hit it expects. DRIVER_LOST is never given so,
// because an adapter must map that one.
func acceptOwnCodes(turns []*consoleTurn, faults []Fault) {
	ours := slices.Concat(contract.Codes(), []contract.Code{neverEnded, experiment.DriverLost})
	// A refusal by the breaker has a meaning of its own.
	candidates := slices.DeleteFunc(append(contract.Codes(), experiment.StorageLost), func(code contract.Code) bool {
		return code == contract.EndpointUnavailable || code == contract.ProtocolMismatch
	})
	for _, t := range turns {
		if t.Outcome != contract.Failed || slices.Contains(ours, t.Code) {
			continue
		}
		for _, f := range faults {
			i := slices.IndexFunc(candidates, func(code contract.Code) bool {
				return f.Expect.Holds(&contract.Verdict{Outcome: contract.Failed, Code: code})
			})
			if i >= 0 && slices.Contains(f.RunIDs, t.RunID) {
				t.Code = candidates[i]
			}
		}
	}
}
