// Package browser opens the project's own pages in headless Chromium, for tests and screenshots.
package browser

import (
	"context"
	"errors"
	"net/url"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

// ErrMissing is the error of Start on a machine without the browser.
var ErrMissing = errors.New("needs chromium or google-chrome on PATH")

// Start returns the context of a tab in a new browser, and a function that ends the browser.
func Start(ctx context.Context) (context.Context, func(), error) {
	for _, name := range []string{"chromium", "google-chrome", "chromium-browser"} {
		program, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		// Containers seldom allow the sandbox. With no names to resolve, the browser cannot call home.
		ctx, endBrowser := chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
			chromedp.ExecPath(program), chromedp.NoSandbox, chromedp.DisableGPU, chromedp.WSURLReadTimeout(2*time.Minute),
			chromedp.Flag("no-proxy-server", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
		ctx, endTab := chromedp.NewContext(ctx)
		stop := func() { endTab(); endBrowser() }
		if err := chromedp.Do(ctx); err != nil {
			stop()
			return nil, nil, err
		}
		return ctx, stop, nil
	}
	return nil, nil, ErrMissing
}

// Open loads a file, for a reader who prefers the "light" or the "dark" scheme.
func Open(path, scheme string) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, tab *chromedp.Target) error {
		path, err := filepath.Abs(path)
		if err != nil {
			return err
		}
		media := emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}
		if _, err := cdp.Call(ctx, tab, emulation.SetEmulatedMedia, media); err != nil {
			return err
		}
		_, err = chromedp.Navigate((&url.URL{Scheme: "file", Path: path}).String())(ctx, tab)
		return err
	})
}
