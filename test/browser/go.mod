module phased/test/browser

go 1.27.0

require (
	github.com/chromedp/cdproto v0.162.10
	github.com/chromedp/chromedp v0.25.2
	phased v0.0.0
)

require (
	github.com/go-json-experiment/json v1.27.2 // indirect
	github.com/klauspost/compress v1.21.1 // indirect
	golang.org/x/sys v0.51.0 // indirect
)

replace phased => ../..
