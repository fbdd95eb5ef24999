// Package report writes a profile, or the difference between two, as one page that needs no network.
//
// The templates in layout hold all that can be read without a script. The script, whose source is in page, draws the
// rest from data that page/data.ts describes.
package report

import (
	"bytes"
	"compress/gzip"
	"embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"io"

	"phased/event"
)

//go:generate sh -c "cd page && npm ci --silent --ignore-scripts --prefer-offline && npm run --silent build"

var (
	//go:embed layout
	layouts embed.FS
	//go:embed bundle/page.js
	script string
	//go:embed bundle/page.css
	style string
	//go:embed bundle/LICENSES
	licences string
)

// writePage gives text to a layout, and data to the script.
func writePage(w io.Writer, layout string, text, data any) error {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	if err := errors.Join(json.NewEncoder(zipper).Encode(data), zipper.Close()); err != nil {
		return err
	}
	page, err := template.New(layout).Funcs(template.FuncMap{
		"script":   func() template.JS { return template.JS(script) },
		"style":    func() template.CSS { return template.CSS(style) },
		"data":     func() template.HTML { return template.HTML(base64.StdEncoding.EncodeToString(packed.Bytes())) },
		"licences": func() string { return licences },
		"text":     event.Printable,
		"percent":  func(share float64) string { return fmt.Sprintf("%.1f%%", 100*share) },
		"seconds":  func(seconds float64) string { return fmt.Sprintf("%.2f s", seconds) },
	}).ParseFS(layouts, "layout/"+layout, "layout/common.html")
	if err != nil {
		return err
	}
	return page.Execute(w, text)
}
