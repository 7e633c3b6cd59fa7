package console

import (
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/jobwatch/jobwatch/internal/testutil/testbed"
)

var screenshots = flag.String("screenshots", "", "save pictures of the page in this directory")

// noteFaults runs before the page's own script. It also keeps the toasts, which a slow test would miss.
const noteFaults = `window.faults = [];
window.toasts = '';
new MutationObserver(() => { toasts += document.getElementById('toast')?.textContent ?? '' }).observe(document, { childList: true, subtree: true });
for (const type of ['error', 'unhandledrejection', 'securitypolicyviolation']) {
  addEventListener(type, (event) => faults.push(type + ': ' + (event.message ?? event.reason ?? event.violatedDirective)));
}`

// browser is headless Chromium showing a site's console. A script error or a breach of the content
// policy fails the test.
type browser struct {
	t   testing.TB
	ctx context.Context
}

func openBrowser(t testing.TB, url string) *browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testbed.Program(t, "chromium", "run .ci/install/chromium.sh")),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(testbed.Patience))
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stopAllocator)
	ctx, stop := chromedp.NewContext(allocator)
	t.Cleanup(stop)

	_, err := chromedp.Call(ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: noteFaults})
	require.NoError(t, err)
	b := &browser{t, ctx}
	b.do(chromedp.EmulateViewport(1280, 800), chromedp.Navigate(url))
	t.Cleanup(func() {
		assert.Empty(t, evaluate[[]string](b, "faults"))
		if t.Failed() {
			t.Log("the page shows:\n", evaluate[string](b, "document.body.innerText"))
		}
	})
	return b
}

func (s *site) browse() *browser { return openBrowser(s.t, "http://"+s.address) }

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, testbed.Patience)
	defer cancel()
	require.NoError(b.t, chromedp.Do(ctx, steps...))
}

func evaluate[T any](b *browser, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	require.NoError(b.t, err, expression)
	return value
}

func (b *browser) waitUntil(expression string) {
	b.t.Helper()
	testbed.Eventually(b.t, expression, func() bool { return evaluate[bool](b, "!!("+expression+")") })
}

func (b *browser) waitForText(text string) {
	b.t.Helper()
	b.waitUntil("(document.body.innerText + toasts).includes(" + strconv.Quote(text) + ")")
}

// visit goes to an address such as "#/jobs", and waits until it is shown.
func (b *browser) visit(hash string) {
	b.t.Helper()
	evaluate[string](b, "location.hash = "+strconv.Quote(hash))
	b.waitUntil(`document.querySelector('main > div')?.dataset.key.split('?')[0] === location.hash.split('?')[0]`)
}

// click clicks with the mouse on the first link or button of that text.
func (b *browser) click(text string) {
	b.t.Helper()
	b.do(chromedp.Click(fmt.Sprintf(`(//*[self::a or self::button][text()=%q][not(ancestor::li[contains(@class, "gone")])])[1]`, text)))
}

type point struct{ X, Y float64 }

// middleOf returns where on the screen the first element of a selector is.
func (b *browser) middleOf(selector string) point {
	b.t.Helper()
	element := "document.querySelector(" + strconv.Quote(selector) + ")"
	b.waitUntil(element)
	return evaluate[point](b, "(({x, y, width, height}) => ({X: x + width / 2, Y: y + height / 2}))("+element+".getBoundingClientRect())")
}

// clickAt clicks whatever is there. A count of 2 is the second half of a double click.
func (b *browser) clickAt(at point, count int64) {
	b.t.Helper()
	for _, event := range []input.DispatchMouseEventParams{
		{Type: "mouseMoved"}, {Type: "mousePressed", Button: "left", ClickCount: count}, {Type: "mouseReleased", Button: "left", ClickCount: count},
	} {
		event.X, event.Y = at.X, at.Y
		_, err := chromedp.Call(b.ctx, input.DispatchMouseEvent, event)
		require.NoError(b.t, err)
	}
}

// fill sets a field of the open form.
func (b *browser) fill(name, value string) {
	b.t.Helper()
	field := "document.querySelector('dialog[open] [name=" + name + "]')"
	b.waitUntil(field)
	evaluate[bool](b, field+".value = "+strconv.Quote(value)+"; "+field+".dispatchEvent(new Event('input', {bubbles: true}))")
}

func (b *browser) save() {
	b.t.Helper()
	b.do(chromedp.Click(`//dialog//button[@name="save"]`))
}

func (b *browser) waitForTextIn(selector, text string) {
	b.t.Helper()
	b.waitUntil("document.querySelector(" + strconv.Quote(selector) + ")?.innerText.includes(" + strconv.Quote(text) + ")")
}

func (b *browser) text() string { return evaluate[string](b, "document.body.innerText") }

// refresh spares a test the wait for the page's own.
func (b *browser) refresh() { evaluate[bool](b, "dispatchEvent(new Event('refresh'))") }

func (b *browser) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

// pressShortcut sends one event, as a keyboard does. KeyEvent types even a key that the page has taken.
func (b *browser) pressShortcut(key string) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: key, Text: key})
	require.NoError(b.t, err)
}

func (b *browser) waitForRefresh() {
	b.t.Helper()
	const updated = "document.getElementById('updated').textContent"
	b.waitUntil(updated + " !== " + strconv.Quote(evaluate[string](b, updated)))
}

func (b *browser) emulate(width, height int64, scheme string) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, height))
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	require.NoError(b.t, err)
}

func (b *browser) photograph(name string) {
	b.t.Helper()
	if *screenshots != "" {
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		require.NoError(b.t, err)
		require.NoError(b.t, os.WriteFile(filepath.Join(*screenshots, name+".png"), picture, 0o644))
	}
}
