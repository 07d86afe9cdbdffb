package script

import (
	"cmp"
	"embed"
	"regexp"
	"strings"

	"github.com/dop251/goja"

	"fptload/internal/record"
	fptagent "fptload/xk6-fptagent"
)

// module maps each export to a function that makes it for one user.
type module map[string]func(*user) goja.Value

// modules are all that a script can import, besides its own files.
// A new one goes here and in starter/dialect.d.ts.
var modules = map[string]module{
	"k6": {
		"check":      function((*user).check),
		"group":      function((*user).group),
		"sleep":      function((*user).sleep),
		"fail":       function((*user).fail),
		"randomSeed": function((*user).randomSeed),
	},
	"k6/metrics": {
		"Counter": metricClass(record.Counter),
		"Gauge":   metricClass(record.Gauge),
		"Rate":    metricClass(record.Rate),
		"Trend":   metricClass(record.Trend),
	},
	"k6/data":      {"SharedArray": sharedArrayClass},
	"k6/execution": {"scenario": scenarioInfo, "vu": userInfo, "instance": instanceInfo, "test": testInfo},
	"k6/http":      httpModule,
	"k6/encoding":  encodingModule,
	"k6/crypto":    cryptoModule(),
	"k6/timers":    timersModule,
	"k6/x/sse":     {"open": function((*user).sseOpen)},

	agentModuleName: agentModule(),
	webCryptoName:   {"crypto": webCrypto},
	papaparseName:   {"parse": function((*user).parseCSV)},
}

const (
	agentModuleName  = "k6/x/fptagent"
	webCryptoName    = "k6/experimental/webcrypto"
	htmlReporterName = "https://raw.githubusercontent.com/benc-uk/k6-reporter"
	papaparseName    = "https://jslib.k6.io/papaparse"
)

// libraries holds the modules that are written in JavaScript.
//
//go:embed lib/*.js
var libraries embed.FS

// libraryFiles gives the file in libraries for each such module.
var libraryFiles = map[string]string{
	"https://jslib.k6.io/k6-utils":   "lib/utils.js",
	"https://jslib.k6.io/k6-summary": "lib/summary.js",
	"https://jslib.k6.io/formdata":   "lib/formdata.js",
	htmlReporterName:                 "lib/reporter.js",
	"https://jslib.k6.io/url":        "lib/url.js",
}

// formerNames are the names that modules had in older versions of k6.
var formerNames = map[string]string{"k6/experimental/sse": "k6/x/sse", "k6/experimental/timers": "k6/timers"}

var versionedLibrary = regexp.MustCompile(`^(https://jslib\.k6\.io/[\w-]+)/[\w.-]+/index(\.min)?\.js$`)

// moduleName is the key in modules or libraryFiles for an import. All versions of a library have the same.
func moduleName(path string) string {
	if strings.HasPrefix(path, htmlReporterName+"/") {
		return htmlReporterName
	}
	return cmp.Or(formerNames[path], versionedLibrary.ReplaceAllString(path, "$1"))
}

func function(method func(*user, goja.FunctionCall) goja.Value) func(*user) goja.Value {
	return func(u *user) goja.Value {
		return u.rt.ToValue(func(call goja.FunctionCall) goja.Value { return method(u, call) })
	}
}

func agentModule() module {
	m := module{}
	for name, export := range fptagent.Exports() {
		m[name] = func(u *user) goja.Value { return export(u) }
	}
	return m
}
