// Package scenarios embeds the ready scripts and the built-in prompts.
package scenarios

import "embed"

// Prompts is the built-in set, a prompt a line.
//
//go:embed prompts.txt
var Prompts string

// Scripts holds NAME.js for each scenario. The first line of each says what it is
// for, and its sizes are written `__ENV.NAME || default`; `fptload run --list` shows both.
//
//go:embed *.js
var Scripts embed.FS
