// Screenshot turns a report.html into a PNG for the README.
//
//	go run ./internal/tools/screenshot [-dark] [-width N] [-height N] report.html report.png
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/aftermath/aftermath/internal/tools/browser"
)

func main() {
	dark := flag.Bool("dark", false, "use the dark scheme")
	width := flag.Int64("width", 1160, "the window's width in pixels")
	height := flag.Int64("height", 900, "how many pixels to take from the top of the page, or 0 for all")
	flag.Parse()
	if flag.NArg() != 2 || *width < 1 || *height < 0 {
		fmt.Fprintln(os.Stderr, "usage: screenshot [flags] PAGE.html IMAGE.png")
		flag.PrintDefaults()
		os.Exit(2)
	}
	scheme := "light"
	if *dark {
		scheme = "dark"
	}
	if err := shoot(flag.Arg(0), flag.Arg(1), scheme, *width, *height); err != nil {
		fmt.Fprintln(os.Stderr, "screenshot:", err)
		os.Exit(1)
	}
}

func shoot(page, image, scheme string, width, height int64) error {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	defer cancel()
	ctx, stop, err := browser.Start(ctx)
	if err != nil {
		return err
	}
	defer stop()
	if err := chromedp.Do(ctx, chromedp.EmulateViewport(width, max(height, 1)), browser.Open(page, scheme)); err != nil {
		return fmt.Errorf("opening %s: %w", page, err)
	}
	capture := chromedp.CaptureScreenshot()
	if height == 0 {
		capture = chromedp.FullScreenshot(100)
	}
	png, err := chromedp.Run(ctx, capture)
	if err != nil {
		return err
	}
	return os.WriteFile(image, png, 0o644)
}
