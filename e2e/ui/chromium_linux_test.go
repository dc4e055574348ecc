//go:build full

package ui

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/bulkhead/bulkhead/internal/testbed"
)

// browser is one tab, in a network with no route out.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func openBrowser(t *testing.T) browser {
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testbed.Tool(t, "chromium")), chromedp.NoSandbox, chromedp.DisableGPU, chromedp.Flag("disable-lcd-text", true),
		chromedp.Env("HOME="+t.TempDir()), chromedp.StartTimeout(time.Minute))...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b := browser{t, ctx}
	b.look(1280, 800, "light")
	t.Cleanup(func() {
		if t.Failed() {
			text, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("document.body.innerText"))
			t.Logf("the page says:\n%s", text)
		}
	})
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	testbed.Must(b.t, chromedp.Do(b.ctx, steps...))
}

func (b browser) look(width, height int64, scheme string) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, height))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
	testbed.Must(b.t, err)
}

func (b browser) eval(format string, args ...any) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+fmt.Sprintf(format, args...)+")"))
	testbed.Must(b.t, err)
	return value
}

func (b browser) until(format string, args ...any) {
	b.t.Helper()
	testbed.Eventually(b.t, fmt.Sprintf(format, args...), func() bool { return b.eval(format, args...) == "true" })
}

// sees waits for one visible element that shows all of texts.
func (b browser) sees(selector string, texts ...string) {
	b.t.Helper()
	condition := "e.checkVisibility()"
	for _, text := range texts {
		condition += fmt.Sprintf(" && e.innerText.includes(%q)", text)
	}
	b.until("[...document.querySelectorAll(%q)].some((e) => %s)", selector, condition)
}

// press uses the keyboard alone: Tab until the focus is on a button whose name has this text, and then Enter.
func (b browser) press(name string) {
	b.t.Helper()
	const named = `e.matches("button:enabled") && (e.ariaLabel ?? e.textContent).includes(%q)`
	b.until(`[...(document.querySelector("dialog[open]") ?? document).querySelectorAll("button")].some((e) => `+named+`)`, name)
	for range 60 {
		if b.eval("((e) => "+named+")(document.activeElement)", name) == "true" {
			b.do(chromedp.KeyEvent(kb.Enter))
			return
		}
		b.do(chromedp.KeyEvent(kb.Tab))
	}
	b.t.Fatalf("Tab never reaches %q", name)
}

func (b browser) closed() {
	b.t.Helper()
	b.until(`!document.querySelector("dialog").open`)
}

// shoot keeps a picture if BULKHEAD_TEST_SCREENSHOTS names a folder.
func (b browser) shoot(name string) {
	b.t.Helper()
	if dir := os.Getenv("BULKHEAD_TEST_SCREENSHOTS"); dir != "" {
		png, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
		testbed.Must(b.t, err)
		testbed.WriteFile(b.t, filepath.Join(dir, name+".png"), string(png))
	}
}
