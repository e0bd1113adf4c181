package markdown

import (
	"strings"
	"testing"
)

func TestMarkdownKeepsHTMLAsText(t *testing.T) {
	for text, want := range map[string]string{
		"<script>alert(1)</script>":                 "<p>&lt;script&gt;alert(1)&lt;/script&gt;</p>",
		`a <img src=x onerror="f()"> b`:             "<p>a &lt;img src=x onerror=&quot;f()&quot;&gt; b</p>",
		"[a](javascript:f()) [b](JaVa&#83;cript:f)": `<p><a href="">a</a> <a href="">b</a></p>`,
		"<javascript:f()>":                          `<p><a href="">javascript:f()</a></p>`,
		"![a *plan*](https://site.invalid/a.png)":   "<p>a <em>plan</em></p>",
		"Title\r\n\r\n    - a\r\n    - b\r\n    ":   "<p>Title</p><ul><li>a</li><li>b</li></ul>",
		"": "",
	} {
		if got, err := HTML(text); err != nil || strings.ReplaceAll(string(got), "\n", "") != want {
			t.Errorf("%q became %q, %v; want %q", text, got, err, want)
		}
	}
}
