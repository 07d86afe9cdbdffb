package contract

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// This file names the mistakes that newcomers make most, each with its own fix.

func malformed(data []byte) problem {
	data = bytes.TrimSpace(data)
	starts := func(prefix string) bool { return bytes.HasPrefix(data, []byte(prefix)) }
	switch {
	case starts("data:"):
		return problem{
			`has a doubled "data:" prefix`,
			"your SSE library adds data: and the blank line itself, so give it the bare JSON",
		}
	case starts("{'"):
		return problem{"is a Python dict printed in place of JSON", "serialize it with json.dumps"}
	case starts("[object Object]"):
		return problem{"is a JavaScript object printed in place of JSON", "serialize it with JSON.stringify"}
	case starts("[DONE]"):
		return problem{"is OpenAI's [DONE] marker", `end with {"type":"RUN_FINISHED","outcome":{"type":"success"}}`}
	case starts(`"{`):
		return problem{"is JSON encoded twice", "serialize the object once"}
	case bytes.Contains(data, []byte("}\n{")):
		return problem{"is several frames with no blank line between them", UnterminatedFrame.Fix()}
	case starts("{") && json.Valid(data):
		return problem{seen: `has no string "type"`}
	}
	return problem{seen: "is not one JSON object"}
}

func unknownType(name string) problem {
	if stem, ok := strings.CutSuffix(name, "_CHUNK"); ok {
		middle := "_CONTENT"
		if stem == "TOOL_CALL" {
			middle = "_ARGS"
		}
		if _, handled := frameTypes[stem+middle]; handled {
			return problem{
				fmt.Sprintf("is AG-UI's shorthand %s, which the Console drops with its content", name),
				fmt.Sprintf("send %[1]s_START, %[1]s%[2]s and %[1]s_END instead", stem, middle),
			}
		}
	}
	if _, handled := frameTypes[strings.ToUpper(name)]; handled {
		return problem{"has its type in the wrong letter case", "write " + strings.ToUpper(name)}
	}
	return problem{seen: "has a type that the Console drops"}
}

func missingField(f *fields, n need) problem {
	name := keyNames[n.key]
	switch {
	case n.key == keyOutcome && f[n.key] == nil:
		return problem{
			`is a RUN_FINISHED with no "outcome", as stock AG-UI sends it, so it is dropped and ends nothing`,
			`add "outcome":{"type":"success"}`,
		}
	case f[n.key] == nil:
		const format = "is dropped for lack of %q (names are case-sensitive, and null is absent)"
		return problem{seen: fmt.Sprintf(format, name)}
	}
	return problem{seen: fmt.Sprintf("is dropped because %q is not %s", name, n.shape)}
}
