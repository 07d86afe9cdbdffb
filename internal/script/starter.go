package script

import (
	_ "embed"

	fptagent "fptload/xk6-fptagent"
)

// TypingsFile is the name that Starter expects Typings to have, beside it.
const TypingsFile = "fptload.d.ts"

// TypingsHeader starts Typings, and so tells our file from one of the user's.
const TypingsHeader = "// Typings for fptload's scripts. `fptload init` writes this file again, so do not edit it.\n"

var (
	// Starter is a first script, which is both JavaScript and TypeScript.
	//
	//go:embed starter/script.js
	Starter string
	//go:embed starter/dialect.d.ts
	dialect string
)

// Typings describe every module to an editor.
func Typings() string { return TypingsHeader + "\n" + fptagent.Typings + "\n" + dialect }
