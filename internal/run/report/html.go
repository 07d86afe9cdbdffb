package report

import (
	"embed"
	"html/template"
	"reflect"
	"strings"
	"sync"

	"fptload/internal/base/plain"
)

//go:embed page.html page.css
var pageFiles embed.FS

// pageTemplate has a template for each type of block, under that type's name.
var pageTemplate = sync.OnceValue(func() *template.Template {
	page := template.New("page.html")
	draw := func(block Block) (template.HTML, error) {
		var out strings.Builder
		err := page.ExecuteTemplate(&out, reflect.TypeOf(block).Name(), block)
		return template.HTML(out.String()), err // the block's template has escaped its text
	}
	page.Funcs(template.FuncMap{"draw": draw, "tone": CheckTone, "heading": heading, "upper": strings.ToUpper})
	return template.Must(page.ParseFS(pageFiles, "page.*"))
})

// HTML draws blocks as one page, with no script and nothing from outside. A Headline also names the page.
func HTML(blocks ...Block) ([]byte, error) {
	page := struct {
		Headline
		Blocks []Block
	}{Blocks: visible(blocks, InPage)}
	for _, block := range page.Blocks {
		if headline, ok := block.(Headline); ok {
			page.Headline = headline
		}
	}
	var out strings.Builder
	err := pageTemplate().Execute(&out, page)
	// The template escapes markup, but not control characters such as a right-to-left override.
	return []byte(plain.Text(out.String())), err
}
