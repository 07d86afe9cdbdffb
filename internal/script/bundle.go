package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/dop251/goja"
	"github.com/dop251/goja/parser"
	"github.com/evanw/esbuild/pkg/api"
)

// nativeSpace is esbuild's namespace for our own modules.
const nativeSpace = "fptload"

var loaders = map[string]api.Loader{
	".js": api.LoaderJS, ".mjs": api.LoaderJS, ".cjs": api.LoaderJS,
	".ts": api.LoaderTS, ".mts": api.LoaderTS, ".cts": api.LoaderTS, ".json": api.LoaderJSON,
}

func loaderOf(path string) api.Loader {
	if loader, known := loaders[strings.ToLower(filepath.Ext(path))]; known {
		return loader
	}
	return api.LoaderJS
}

// build joins the script and its imports. Our modules stay imports if external is set.
func (s *Script) build(options api.BuildOptions, external bool) ([]api.OutputFile, error) {
	dir, err := filepath.Abs(s.dir)
	if err != nil {
		return nil, err
	}
	options.Stdin = &api.StdinOptions{Contents: s.text, ResolveDir: dir, Sourcefile: filepath.Base(s.Name), Loader: loaderOf(s.Name)}
	options.AbsWorkingDir, options.Outfile, options.PreserveSymlinks = dir, "bundle.out.js", true
	options.Bundle, options.Target, options.TsconfigRaw = true, api.ES2017, "{}"
	options.Platform, options.MainFields = api.PlatformNeutral, []string{"module", "main"}
	options.LogOverride = map[string]api.LogLevel{"import-is-undefined": api.LogLevelError, "duplicate-object-key": api.LogLevelError}
	options.Plugins = []api.Plugin{{Name: "fptload", Setup: func(b api.PluginBuild) {
		b.OnResolve(api.OnResolveOptions{Filter: `^(k6(/|$)|[a-zA-Z][a-zA-Z0-9+.-]+://)`}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			if external {
				return api.OnResolveResult{External: true}, nil
			}
			return api.OnResolveResult{Path: args.Path, Namespace: nativeSpace}, checkImport(args.Path)
		})
		b.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: nativeSpace}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			return api.OnLoadResult{Contents: new(moduleSource(args.Path))}, nil
		})
		b.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: "file"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			text, err := readSource(args.Path)
			return api.OnLoadResult{Contents: &text, Loader: loaderOf(args.Path)}, err
		})
	}}}
	built := api.Build(options)
	if len(built.Errors) == 0 {
		return built.OutputFiles, nil
	}
	first := built.Errors[0]
	text := strings.ReplaceAll(first.Text, `"`+nativeSpace+":", `"`)
	if at := first.Location; at != nil {
		return nil, place{filepath.Join(s.dir, at.File), at.Line, at.LineText}.fault(text)
	}
	return nil, fmt.Errorf("%s: %s", s.Name, text)
}

func checkImport(path string) error {
	switch {
	case modules[path] != nil:
		return nil
	case strings.Contains(path, "://"):
		return fmt.Errorf("cannot import %q: nothing is downloaded, so save the file beside the script and import it by its path", path)
	}
	return fmt.Errorf("cannot import %q: the modules are %s", path, strings.Join(slices.Sorted(maps.Keys(modules)), ", "))
}

// moduleSource spells a native module out as exports. So esbuild refuses a name that
// is not there, with its line, and a user pays only for the names that the script uses.
func moduleSource(path string) string {
	var b strings.Builder
	names := slices.Sorted(maps.Keys(modules[path]))
	for _, name := range names {
		fmt.Fprintf(&b, "export const %s = /* @__PURE__ */ __native(%q, %q);\n", name, path, name)
	}
	fmt.Fprintf(&b, "export default { %s };\n", strings.Join(names, ", "))
	return b.String()
}

type sourceMap struct {
	Version  int      `json:"version"`
	Sources  []string `json:"sources"`
	Contents []string `json:"sourcesContent,omitempty"`
	Names    []string `json:"names"`
	Mappings string   `json:"mappings"`
}

// compile makes the one Program that all users share.
func (s *Script) compile() error {
	files, err := s.build(api.BuildOptions{
		Format: api.FormatCommonJS, Sourcemap: api.SourceMapLinked,
		Banner: map[string]string{"js": "(function (module, exports, __native) {"}, Footer: map[string]string{"js": "})"},
	}, false)
	if err != nil {
		return err
	}
	code, lines := files[1].Contents, sourceMap{}
	if err := json.Unmarshal(files[0].Contents, &lines); err != nil {
		return err
	}
	// goja reads a source's name as a URL, which mangles a path; a number gets through.
	for i, name := range lines.Sources {
		s.sources = append(s.sources, s.newSource(name, lines.Contents[i]))
		lines.Sources[i] = strconv.Itoa(i)
	}
	lines.Contents = nil
	if lines.Mappings == "" {
		return noFunction(s.Name, "default")
	}
	tree, err := goja.Parse(programName, string(code), parser.WithSourceMapLoader(func(string) ([]byte, error) { return json.Marshal(lines) }))
	if err == nil {
		s.program, err = goja.CompileAST(tree, true)
	}
	if refused, ok := errors.AsType[*goja.CompilerSyntaxError](err); ok && refused.File != nil {
		if at, found := s.placeOf(refused.File.Position(refused.Offset)); found {
			return at.fault(refused.Message)
		}
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.Name, err)
	}
	return nil
}

// Bundle is the script as one file that runs from any folder: its imports and the
// files that it opens are inside, and errors still name the original lines.
func (s *Script) Bundle() ([]byte, error) {
	options := api.BuildOptions{Format: api.FormatESModule, Sourcemap: api.SourceMapInline}
	if len(s.files) > 0 {
		carried, err := json.Marshal(s.files)
		if err != nil {
			return nil, err
		}
		options.Banner = map[string]string{"js": fmt.Sprintf("globalThis.%s = %s;", carriedFiles, carried)}
	}
	files, err := s.build(options, true)
	if err != nil {
		return nil, err
	}
	return files[0].Contents, nil
}
