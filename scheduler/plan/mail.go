package plan

import (
	"fmt"
	"html/template"
	"net/url"
	"strconv"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// taskMail is what a mail about a task instance tells.
type taskMail struct {
	Event    flow.Event
	DAGID    string
	Run      *flow.Run
	Instance *flow.Instance
	Result   flow.Result
	BaseURL  string
}

var alertBody = template.Must(template.New("").Parse(`<p><b>{{.Headline}}</b></p>
<p>Run {{.Run.Name}}{{with .Instance.TryNumber}}, try {{.}}{{end}}.</p>
{{with .Result.Message}}<p>{{.}}</p>{{end}}
{{with .Result.LastLines}}<pre>{{.}}</pre>{{end}}
{{if .BaseURL}}<p><a href="{{.Link}}">Open the task and its log</a></p>{{end}}`))

// Headline is the mail's subject.
func (a taskMail) Headline() string {
	what := map[flow.Event]string{flow.OnFailure: "failed", flow.OnRetry: "failed and will be retried", flow.OnSLAMiss: "missed its SLA"}[a.Event]
	return fmt.Sprintf("%s.%s %s", a.DAGID, a.Instance.Title(), what)
}

// Link leads to the instance on the web.
func (a taskMail) Link() string {
	query := url.Values{"run": {a.Run.Name}, "task": {a.Instance.TaskID}}
	if a.Instance.MapIndex != flow.Unmapped {
		query.Set("map_index", strconv.Itoa(a.Instance.MapIndex))
	}
	return a.BaseURL + "/dags/" + url.PathEscape(a.DAGID) + "?" + query.Encode()
}

// Mail writes the alert.
func (a taskMail) Mail(to []string) flow.Mail {
	var body strings.Builder
	_ = alertBody.Execute(&body, a) // the template is ours, and a Builder never fails
	return flow.Mail{To: to, Subject: "[Medusa] " + a.Headline(), HTML: body.String()}
}
