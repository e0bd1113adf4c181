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

var mailBody = template.Must(template.New("").Parse(`<p><b>{{.Headline}}</b></p>
<p>Run {{.Run.Name}}{{with .Instance.TryNumber}}, try {{.}}{{end}}.</p>
{{with .Result.Message.String}}<p>{{.}}</p>{{end}}
{{with .Result.LastLines}}<pre>{{.}}</pre>{{end}}
{{if .BaseURL}}<p><a href="{{.Link}}">Open the task and its log</a></p>{{end}}`))

var whatHappened = map[flow.Event]string{
	flow.OnFailure: "failed",
	flow.OnRetry:   "failed and will be retried",
	flow.OnSLAMiss: "missed its SLA",
}

// Headline is the mail's subject.
func (m taskMail) Headline() string {
	return fmt.Sprintf("%s.%s %s", m.DAGID, m.Instance.Title(), whatHappened[m.Event])
}

// Link leads to the instance on the web.
func (m taskMail) Link() string {
	query := url.Values{"run": {m.Run.Name}, "task": {m.Instance.TaskID}}
	if m.Instance.MapIndex != flow.Unmapped {
		query.Set("map_index", strconv.Itoa(m.Instance.MapIndex))
	}
	return m.BaseURL + "/dags/" + url.PathEscape(m.DAGID) + "?" + query.Encode()
}

// Mail writes the mail.
func (m taskMail) Mail(to []string) flow.Mail {
	var body strings.Builder
	_ = mailBody.Execute(&body, m) // The template is ours, and a Builder never fails.
	return flow.Mail{To: to, Subject: "[Medusa] " + m.Headline(), HTML: body.String()}
}
