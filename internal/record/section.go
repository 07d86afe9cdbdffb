package record

import "slices"

// Section says what a check of a nightly run means for the agent. Other checks have none.
type Section string

// The sections, in the order in which they are shown.
const (
	SectionAgent     Section = "agent"     // it could have failed on account of the agent
	SectionConsole   Section = "console"   // it could have failed on account of the user's console
	SectionRehearsal Section = "rehearsal" // it shows only what the Console does
	SectionSkipped   Section = "skipped"
)

// Order is the section's place among the others.
func (s Section) Order() int {
	return slices.Index([]Section{SectionAgent, SectionConsole, SectionRehearsal, SectionSkipped}, s)
}

// Title is the heading of the section's checks.
func (s Section) Title() string {
	return map[Section]string{
		SectionAgent:     "Tested the agent",
		SectionConsole:   "Tested your console",
		SectionRehearsal: "Only rehearsed the Console",
		SectionSkipped:   "Skipped, and how to get it",
	}[s]
}
