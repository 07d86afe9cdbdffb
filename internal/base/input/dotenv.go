package input

import (
	"maps"
	"os"
	"strings"

	"github.com/joho/godotenv"
)

const maxDotEnv = 1 << 20

// DotEnv reads the variables of a .env file, with their values as they are written.
// It gives none if there is no such file; a Python environment may be a folder of that name.
func DotEnv(path string) (map[string]string, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return nil, nil //nolint:nilerr // most folders have no .env
	}
	text, err := ReadText(path, maxDotEnv)
	if err != nil {
		return nil, err
	}

	// The library would take the $ in a password for a variable. ReadText lets no zero byte through.
	text = strings.ReplaceAll(LF(text), "$", "\x00")
	variables, err := godotenv.Unmarshal(text)
	if err != nil {
		// The loaders that agents use pass over a line that they cannot read, and take the rest.
		variables = map[string]string{}
		for line := range strings.Lines(text) {
			one, _ := godotenv.Unmarshal(line)
			maps.Copy(variables, one)
		}
	}
	for name, value := range variables {
		variables[name] = strings.ReplaceAll(value, "\x00", "$")
	}
	return variables, nil
}
