package diagnose

import "context"

// factor is something that a late turn may depend on. Each has a file of its own, and a row in factors.
type factor struct {
	// probed, if it is set, finds the factor in the quick probes alone.
	probed rule

	// guess gives what the slow turns suggest, the likeliest first. The search passes over a factor
	// that has none, and needs none of the fields below.
	guess func(history) []*guess
	// ofOthers says that the factor lies in the turns around a slow one, and not in that turn.
	ofOthers bool
	// suspectsInput says that the example's input must not serve as the harmless one.
	suspectsInput bool

	// playRound plays one round of a test. It reports false if too few turns are left for one.
	playRound func(context.Context, *search, *trial) bool
	proof     proof

	cause Cause
	// control names the turns of a test that do not have the factor.
	control string
	// unit is what a test counts, if that is not turns.
	unit string
	// shrink, if it is set, changes the script, which at first repeats the clearest slow turn.
	shrink func(context.Context, *search, *trial, *repro)
	// explain, if it is set, adds to the evidence, and may name a more exact cause.
	explain func(*trial, *conclusion)
}

// factors are in the order that settles a tie: between two guesses that are equally likely,
// and between two causes that the quick probes show.
var factors = []*factor{
	byFirstTurn, byGzip,
	byHeader, byAddress, byThread, byIdle, byInput, byAttachment, byConnection, byRotation,
	byLoad, byNeighbor, byLoadOfInput,
}
