//go:build cluster

package browser_test

import (
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
)

var screenshots = flag.String("screenshots", "", "a folder to save a picture of each page in")

// pages have a name, an address, what to click there, and what is then on show.
var pages = [][4]string{
	{"home", "/", "", ".incident .error-line"},
	{"rerun", "/", `.incident [data-action="rerun"]`, "#affected tr"},
	{"finder", "/", "#find", "#found a"},
	{"dags", "/dags", "", "#dag-rpt_gmv_daily"},
	{"failure", failedHour, "", ".log-line"},
	{"why", "/dags/rpt_gmv_daily/graph" + report, "", "#why .error-line"},
	{"grid", "/dags/ads_campaigns", "", "#grid td"},
	{"run", "/dags/dwd_orders_daily", "#run-heads a", "#why"},
	{"hours", "/dags/ods_orders_hourly/hours", "", `.hours [data-state="future"]`},
	{"graph", "/dags/ads_campaigns/graph", "", "#graph .node"},
	{"neighbours", "/dags/dwd_orders_daily/graph", "", "#graph .foreign"},
	{"gantt", "/dags/ads_campaigns/gantt", "", ".critical .ran"},
	{"history", "/dags/ads_campaigns?task=fetch_costs&tab=history", "", "#trend a"},
	{"command", failedHour + "&tab=command", "", "#command pre"},
	{"dependencies", failedHour + "&tab=dependencies", "", "#dependencies li"},
	{"code", "/dags/ads_campaigns/code", "", "#source .keyword"},
	{"docs", "/dags/ads_campaigns/docs", "", ".prose table"},
	{"trigger", "/dags/ads_campaigns/trigger", "", "#params select"},
	{"backfill-form", "/dags/dim_shop_daily/backfill", "", "#planned tr"},
	{"backfill", "/backfills/1", "", `#grid [data-state="unselected"]`},
	{"backfills", "/backfills", "", "#backfill-1"},
	{"instances", "/instances?dag=orders", "", "#instances td"},
	{"tonight", "/tonight", "", "#will-block"},
	{"assets", "/assets", "#assets .name", "#events a"},
	{"health", "/health", "", "#queue-prod"},
	{"deploys", "/deploys", "", "#deploy-1"},
	{"deploy", "/deploys/1", "", ".diff .added"},
	{"audit", "/audit", "", "#audit td"},
	{"pools", "/pools", "", "#item-default_pool"},
	{"variables", "/variables", "", "#empty"},
	{"connections", "/connections", "#add", "#dialog-body input"},
	{"users", "/users", "", "#item-admin"},
	{"account", "/account", "", "#me"},
}

type look struct {
	name, theme, language string
	width, height         int64
}

// strays lists what a page has loaded or leads to that is not under the prefix.
const strays = `[...performance.getEntriesByType("resource").map((entry) => entry.name),
	...[...document.querySelectorAll("[href], [src], [action]")].map((e) => new URL(e.getAttribute("href") ?? e.getAttribute("src") ?? e.getAttribute("action"), location).href)]
	.filter((url) => !url.startsWith(location.origin + "/medusa/")).join(" ")`

func TestEveryPage(t *testing.T) {
	s := newSite(t, "upstream")
	s.Says(strings.Fields("backfill create --dag-id dim_shop_daily --from-date 2026-12-02 --to-date 2026-12-15 --tasks extract,load --wait")...)
	looks := []look{{"", "light", "en", 1280, 720}, {"-phone", "dark", "zh-Hans", 390, 844}}
	if *screenshots != "" {
		looks = append(looks, look{"-dark", "dark", "en", 1280, 720}, look{"-zh", "light", "zh-Hans", 1280, 720})
	}
	for _, look := range looks {
		s.Until(`[%q, %q].every((choice) => document.cookie = choice + "; path=/medusa/")`, "medusa_theme="+look.theme, "medusa_language="+look.language)
		s.Do(chromedp.EmulateViewport(look.width, look.height))
		for _, page := range pages {
			s.open(page[1])
			if page[2] != "" {
				s.Click(page[2])
			}
			s.Until("document.querySelector(%q) && document.documentElement.lang === %q", page[3], look.language)
			if found := evaluate[string](s, strays); found != "" {
				t.Errorf("%s reaches outside the prefix: %s", page[0], found)
			}
			if evaluate[bool](s, "document.documentElement.scrollWidth > innerWidth") {
				t.Errorf("%s%s is wider than the window", page[0], look.name)
			}
			if *screenshots != "" {
				s.screenshot(filepath.Join(*screenshots, page[0]+look.name+".png"))
			}
		}
	}
}

func evaluate[T any](s *site, script string) T {
	s.Helper()
	value, err := chromedp.Run(s.Context, chromedp.Evaluate[T](script))
	if err != nil {
		s.Fatal(err)
	}
	return value
}

func (s *site) screenshot(path string) {
	picture, err := chromedp.Run(s.Context, chromedp.CaptureScreenshot())
	err = cmp.Or(err, os.WriteFile(path, picture, 0o644))
	if err != nil {
		s.Fatal(err)
	}
}
