// Package page is the chat page: three static files, with no build step.
package page

import (
	"embed"
	"net/http"
)

//go:embed static
var files embed.FS

// policy would stop a script even if an agent's text were ever taken for markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// Mount serves the page at the root of mux.
func Mount(mux *http.ServeMux) {
	for path, name := range map[string]string{"/{$}": "chat.html", "/chat.js": "chat.js", "/chat.css": "chat.css"} {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Security-Policy", policy)
			w.Header().Set("Referrer-Policy", "no-referrer")
			http.ServeFileFS(w, r, files, "static/"+name)
		})
	}
}
