package view

// A comparison needs no blocks of its own: each figure that it compares is a check.
var compareQuestion = question{
	goal: "the new run is no worse than the baseline, beyond noise and the tolerance",
	yes:  "there is no regression against the baseline", no: "the new run is worse than the baseline",
	unit: "comparison", untested: "what only one run has; a slow creep, which takes many runs to show",
}
