package stack

import (
	"context"
	"fmt"
	"maps"
	mathrand "math/rand/v2"
	"net"

	"fptload/fakes/model"
)

// Model is the host of the fake model.
const Model = "model"

// DummyKey stands in for the key of a real model. The fake model takes any key.
const DummyKey = "fptload-dummy-key"

// ModelKeys are the variables in which the official SDKs look for their key.
func ModelKeys() []string { return []string{"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"} }

// ModelURLs are the variables that point the usual SDKs at the fake model at root.
// The names that end in API_BASE are those of LangChain, LlamaIndex and LiteLLM.
func ModelURLs(root string) map[string]string {
	return map[string]string{
		"OPENAI_BASE_URL":        root + "/v1",
		"OPENAI_API_BASE":        root + "/v1",
		"ANTHROPIC_BASE_URL":     root,
		"ANTHROPIC_API_BASE":     root,
		"GOOGLE_GEMINI_BASE_URL": root,
		"GEMINI_API_BASE":        root,
	}
}

// TracesOff are the variables that keep an agent from uploading a trace of each turn.
// Such services bill by the trace, and would get the users' words.
func TracesOff() map[string]string {
	return map[string]string{
		"CREWAI_TRACING_ENABLED":        "false",
		"LANGCHAIN_TRACING_V2":          "false",
		"LANGFUSE_TRACING_ENABLED":      "false",
		"LANGSMITH_TRACING":             "false",
		"LANGSMITH_TRACING_V2":          "false",
		"LOGFIRE_SEND_TO_LOGFIRE":       "false",
		"OPENAI_AGENTS_DISABLE_TRACING": "true",
		"OTEL_SDK_DISABLED":             "true",
	}
}

// StartModel implements Stack.
func (l *Local) StartModel(_ context.Context, config model.Config) (string, error) {
	fake, err := model.New(config)
	if err != nil {
		return "", err
	}
	return l.serve(fake, func(context.Context) error {
		fake.Close()
		return nil
	})
}

// StartModel implements Stack. An image of the user's that starts after it is pointed at it.
func (s *Containers) StartModel(ctx context.Context, config model.Config) (string, error) {
	flags := [][2]string{
		{"first-token", config.FirstToken}, {"token-rate", config.TokenRate}, {"tokens", given(config.Tokens)},
		{"rpm", given(config.RPM)}, {"tpm", given(config.TPM)}, {"tool-share", config.ToolShare},
		{"upstream", config.Upstream}, {"seed", given(config.Seed)}, {"speed", given(config.Speed)},
		{"context-window", given(config.ContextWindow)}, {"prefill-rate", given(config.PrefillRate)},
		{"dimensions", given(config.Dimensions)},
	}
	for _, tool := range config.Tools {
		flags = append(flags, [2]string{"tool", tool})
	}
	for _, fault := range config.Faults {
		flags = append(flags, [2]string{"fault", fault})
	}
	spec := s.fake(Model, "model", "/health", flags)
	// Our calls reach it through a published port, so to the model they do not come from loopback.
	spec.env = map[string]string{"FPTLOAD_MODEL_TOKEN": config.Token}
	spec.foreign = config.Upstream != "" // it must resolve the real model's name
	url, err := s.startOne(ctx, spec)
	if err == nil {
		s.modelURL = s.inside[url]
	}
	return url, err
}

// agentEnv is the environment of the user's image. What the user passes on outranks our own values.
func (s *Containers) agentEnv(theirs map[string]string) map[string]string {
	env := TracesOff()
	if s.modelURL != "" {
		maps.Copy(env, ModelURLs(s.modelURL))
		env["PORT"] = fmt.Sprint(s.options.Images.Agent.Port)
		for _, name := range ModelKeys() {
			env[name] = DummyKey
		}
	}
	maps.Copy(env, theirs)
	return env
}

// FreePort picks a port on loopback that a service can keep through a restart.
// It is below the ephemeral range, so no outgoing connection takes it while the service is down.
func FreePort() (port int) {
	for range 100 {
		port = 12_000 + mathrand.IntN(18_000)
		ln, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port})
		if err == nil && ln.Close() == nil {
			break
		}
	}
	return port
}
