package target

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"fptload/internal/target/stack"
)

// providers are the first words of the variables that lead to a real model.
const providers = `ANTHROPIC|AZURE|AZURE_AI|AZURE_OPENAI|CEREBRAS|CO|COHERE|DASHSCOPE|DEEPINFRA|DEEPSEEK|FIREWORKS|` +
	`FIREWORKS_AI|GEMINI|GOOGLE|GOOGLE_GENERATIVE_AI|GROQ|LITELLM|LITELLM_PROXY|MISTRAL|MOONSHOT|NVIDIA|OPENAI|` +
	`OPENROUTER|PERPLEXITY|TOGETHER|TOGETHERAI|VOYAGE|XAI|AI_GATEWAY`

var (
	modelKey = regexp.MustCompile(`^((` + providers + `)_(API_KEY|ADMIN_KEY|AUTH_TOKEN|AD_TOKEN)|` +
		`AZURE_OPENAI_KEY|OPENAI_KEY|AWS_BEARER_TOKEN_BEDROCK)$`)
	modelURL = regexp.MustCompile(`^((` + providers + `)_(BASE_URL|API_BASE|API_URL)|AZURE_OPENAI_ENDPOINT)$`)
	// rootURL matches the providers whose SDKs add the API's version to the base URL themselves.
	rootURL = regexp.MustCompile(`^(ANTHROPIC|AZURE|GEMINI|GOOGLE|GROQ)_`)
)

// environment is that of the agent's command: ours, pointed at the fake model at root, and then c.Env.
// Real keys stay only with keepKeys, which is for a model that passes calls on.
func (c Command) environment(ours []string, port int, root string, keepKeys bool) []string {
	env := map[string]string{"PYTHONUNBUFFERED": "1"} // or Python's last lines would stay in its buffer
	for _, setting := range ours {
		name, value, _ := strings.Cut(setting, "=")
		if name != "" && !strings.HasPrefix(name, "FPTLOAD_") {
			env[name] = value
		}
	}

	// An agent fills in from .env only what is not set, so what we replace there is set here first.
	for _, name := range slices.Concat(filledNames(env), filledNames(c.DotEnv)) {
		switch {
		case modelKey.MatchString(name) && !keepKeys:
			env[name] = stack.DummyKey
		case modelURL.MatchString(name) && rootURL.MatchString(name):
			env[name] = root
		case modelURL.MatchString(name):
			env[name] = root + "/v1"
		}
	}
	maps.Copy(env, stack.ModelURLs(root))
	maps.Copy(env, stack.TracesOff())

	// SDKs need some key. But an agent may choose its provider by which key is set, so if .env has one, we add none.
	if !slices.ContainsFunc(filledNames(c.DotEnv), modelKey.MatchString) {
		for _, name := range stack.ModelKeys() {
			env[name] = cmp.Or(env[name], stack.DummyKey)
		}
	}

	// A proxy cannot reach the fake model. On Windows and macOS, one may be set with no variable.
	noProxy := slices.Compact([]string{env["NO_PROXY"], env["no_proxy"], "127.0.0.1"})
	env["NO_PROXY"] = strings.Join(slices.DeleteFunc(noProxy, func(hosts string) bool { return hosts == "" }), ",")
	env["no_proxy"] = env["NO_PROXY"]

	maps.Copy(env, c.Env)
	env["PORT"] = strconv.Itoa(port)

	var settings []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		settings = append(settings, name+"="+env[name])
	}
	return settings
}

// filledNames lists the variables that have a value.
func filledNames(env map[string]string) (names []string) {
	for name, value := range env {
		if value != "" {
			names = append(names, name)
		}
	}
	return names
}
