package main

import (
	"encoding"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"net/http"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"fptload/internal/record"
	"fptload/internal/run/result"
	"fptload/internal/testkit"
	"fptload/internal/wire/contract"
)

// This file lists what the product offers to outside programs today, an item a line.

// shownInManual matches the Go names that the manual shows. All others may change.
var shownInManual = map[string]*regexp.Regexp{
	"fptload/fakes/agent": regexp.MustCompile(`\b(Config|New|Agent|Behaviors)\b`),
	"fptload/fakes/model": regexp.MustCompile(`\b(Config|New|Model)\b`),
}

func goAPI(t *testing.T) (items []string) {
	const format = `{{if ne .Name "main"}}{{.ImportPath}} {{join .GoFiles " "}}{{end}}`
	list := exec.CommandContext(t.Context(), "go", "list", "-f", format, "./...")
	list.Dir = testkit.Root()
	for line := range strings.Lines(testkit.Wait(t, list).Stdout) {
		words := strings.Fields(line)
		pkg, files := words[0], words[1:]
		shown, inManual := shownInManual[pkg]
		if !inManual {
			continue
		}
		for _, name := range files {
			path := filepath.Join(testkit.Root(), strings.TrimPrefix(pkg, "fptload"), name)
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, 0)
			if err != nil {
				t.Fatal(err)
			}
			ast.FileExports(file)
			for _, item := range exports(file) {
				if shown.MatchString(item) {
					items = append(items, "go "+pkg+" "+item)
				}
			}
		}
	}
	return items
}

func exports(file *ast.File) (items []string) {
	ast.Inspect(file, func(node ast.Node) bool {
		switch n := node.(type) {
		case *ast.FuncDecl:
			if owner := typesOf(n.Recv); owner == "" || ast.IsExported(strings.TrimPrefix(owner, "*")) {
				signature := fmt.Sprintf("(%s) (%s)", typesOf(n.Type.Params), typesOf(n.Type.Results))
				items = append(items, fmt.Sprintf("func (%s) %s%s", owner, n.Name, signature))
			}
		case *ast.ValueSpec:
			for _, name := range n.Names {
				items = append(items, "value "+name.Name)
			}
		case *ast.TypeSpec:
			items = append(items, "type "+n.Name.Name)
			if s, ok := n.Type.(*ast.StructType); ok {
				for _, field := range s.Fields.List {
					for _, name := range field.Names {
						items = append(items, fmt.Sprintf("field %s.%s %s", n.Name, name, types.ExprString(field.Type)))
					}
				}
			}
		default:
			return true
		}
		return false
	})
	return items
}

func typesOf(fields *ast.FieldList) string {
	if fields == nil {
		return ""
	}
	var all []string
	for _, field := range fields.List {
		all = append(all, slices.Repeat([]string{types.ExprString(field.Type)}, max(len(field.Names), 1))...)
	}
	return strings.Join(all, ", ")
}

var (
	subcommand = regexp.MustCompile(`(?m)^  (\w+) `)
	flagNames  = regexp.MustCompile(`(?m)^  (?:(-\w), |    )(--[\w-]+)`)
)

// helps returns the help texts of the command at path and of all its subcommands, by command line.
func helps(t *testing.T, path ...string) map[string]string {
	help := testkit.Run(t, append(slices.Clone(path), "--help")...).Stdout
	all := map[string]string{strings.Join(append([]string{"fptload"}, path...), " "): help}
	_, below, _ := strings.Cut(help, "Available Commands:\n")
	below, _, _ = strings.Cut(below, "\n\n")
	for _, name := range subcommand.FindAllStringSubmatch(below, -1) {
		if name[1] == "help" {
			continue
		}
		maps.Copy(all, helps(t, append(slices.Clone(path), name[1])...))
	}
	return all
}

func commandLine(t *testing.T) (items []string) {
	for command, help := range helps(t) {
		flags := help[regexp.MustCompile(`\n(Most used|Flags):\n`).FindStringIndex(help)[0]:]
		for _, names := range flagNames.FindAllStringSubmatch(flags, -1) {
			long := "flag " + command + " " + names[2]
			items = append(items, long) // by itself too, since a released flag may gain a short name
			if names[1] != "" {
				items = append(items, long+" "+names[1])
			}
		}
	}
	return items
}

func jsonFields() []string {
	metric := record.Metric{Kind: record.Trend}
	metric.Add(1)
	var stored map[string]json.RawMessage
	text, _ := json.Marshal(&metric)
	_ = json.Unmarshal(text, &stored) // a failure shows as fields that are gone
	var items []string
	for name := range stored {
		items = append(items, "json summary.metrics."+name)
	}
	items = append(items, fieldsOf("summary", reflect.TypeFor[result.Run]())...)
	return append(items, fieldsOf("verdict", reflect.TypeFor[contract.Verdict]())...)
}

// fieldsOf lists the JSON fields of a type, at every depth.
func fieldsOf(path string, typ reflect.Type) (items []string) {
	for typ.Kind() == reflect.Pointer || typ.Kind() == reflect.Slice || typ.Kind() == reflect.Map {
		typ = typ.Elem()
	}
	nestedRun := strings.Contains(path, ".") && typ == reflect.TypeFor[result.Run]()
	isText := reflect.PointerTo(typ).Implements(reflect.TypeFor[encoding.TextMarshaler]())
	if typ == reflect.TypeFor[record.Turn]() {
		return fieldsOfTurn(path)
	}
	if typ.Kind() != reflect.Struct || nestedRun || isText {
		return nil
	}
	for field := range typ.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case name == "" && field.Anonymous: // JSON lifts an embedded struct's fields
			items = append(items, fieldsOf(path, field.Type)...)
		case name != "" && name != "-":
			items = append(items, "json "+path+"."+name)
			items = append(items, fieldsOf(path+"."+name, field.Type)...)
		}
	}
	return items
}

// fieldsOfTurn lists what a turn writes, since it has JSON of its own.
func fieldsOfTurn(path string) (items []string) {
	var stored map[string]json.RawMessage
	text, _ := json.Marshal(&record.Turn{Verdict: &contract.Verdict{TraceID: "1"}})
	_ = json.Unmarshal(text, &stored) // a failure shows as fields that are gone
	for name := range stored {
		items = append(items, "json "+path+"."+name)
	}
	return append(items, fieldsOf(path+".timings", reflect.TypeFor[contract.Timings]())...)
}

func request(t *testing.T, method, url string) (status int, body string) {
	t.Helper()
	req, _ := http.NewRequestWithContext(t.Context(), method, url, nil)
	reply, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	text, _ := io.ReadAll(reply.Body)
	return reply.StatusCode, string(text)
}

func startFakes(t *testing.T) map[string]string {
	agent := testkit.Fake(t, "agent")
	proxy := testkit.Command(t, "fake", "proxy", "--url", agent, "--fault=latency=1ms", "--control=127.0.0.1:0")
	return map[string]string{
		"agent":   agent,
		"console": testkit.Fake(t, "console", "--agent", agent),
		"proxy":   testkit.Await(t, proxy, testkit.ProxyURLs)[1], // its control URL
	}
}

var metricType = regexp.MustCompile(`(?m)^# TYPE (fptload_\w+ \w+)`)

// metrics scrapes the fakes and a run. A series with labels is there once a turn has ended.
func metrics(t *testing.T) (items []string) {
	urls := startFakes(t)
	verify := testkit.Command(t, "verify", "--console", urls["console"],
		"--browsers=2", "--duration=5m", "--settle=1ms", "--metrics-listen=127.0.0.1:0")
	urls["run"] = "http://" + testkit.Await(t, verify, testkit.MetricsAddress)[0]
	deadline := time.Now().Add(time.Minute)
	for time.Now().Before(deadline) {
		_, body := request(t, http.MethodGet, urls["console"]+"/metrics")
		if strings.Contains(body, "turns_ended_total") {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	for _, url := range urls {
		_, body := request(t, http.MethodGet, url+"/metrics")
		for _, found := range metricType.FindAllStringSubmatch(body, -1) {
			items = append(items, "metric "+found[1])
		}
	}
	return items
}

// servedRoutes are those of the promised routes that answer. A new route is added to the list by hand.
func servedRoutes(t *testing.T, promised []string) (items []string) {
	urls := startFakes(t)
	for _, item := range promised {
		var fake, method, path string
		if n, _ := fmt.Sscanf(item, "route %s %s %s", &fake, &method, &path); n != 3 {
			continue
		}
		_, noRoute := request(t, method, urls[fake]+"/no/such/route")
		status, body := request(t, method, urls[fake]+strings.ReplaceAll(path, "{id}", "1"))
		if status != http.StatusMethodNotAllowed && body != noRoute {
			items = append(items, item)
		}
	}
	return items
}
