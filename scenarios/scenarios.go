// Package scenarios embeds the ready scripts and the built-in prompts.
package scenarios

import _ "embed"

// Prompts is the built-in set, a prompt a line.
//
//go:embed prompts.txt
var Prompts string
