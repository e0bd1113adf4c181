package secrets

import (
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"net/url"
	"strings"

	"github.com/medusa-scheduler/medusa/test/harness"
)

var kinds = []string{"variable", "field", "list", "uri", "password", "extra", "host", "conf", "backend", "xml", "flag", "param"}

var keys = strings.Fields(`password DB_PASSWORD my-api-key apiKey X-Auth-Token account_key pwd credentials keyfile_json
	kube_config client_key aws.secret.access.key sasToken db_pass privateKey`)

// garden plants secrets, and remembers what would give each away.
type garden struct {
	random *rand.Rand
	site   *harness.Standalone
	places []map[string]string
	values []string
	// marks are the random parts of the secrets, which no escaping changes.
	marks []string
	conf  map[string]any
}

func (g *garden) mark(alphabet string, length int) string {
	mark := make([]byte, length)
	for i := range mark {
		mark[i] = alphabet[g.random.IntN(len(alphabet))]
	}
	g.marks = append(g.marks, string(mark))
	return string(mark)
}

func (g *garden) token() string { return g.mark("abcdefghijkLMNOPQRSTUVWXYZ0123456789", 20) }

// likeAWord is the last shape. Such a secret is hidden only where it has travelled, so each kind gets one.
const likeAWord = 4

// secret gives a string or a number.
func (g *garden) secret(shape int) any {
	switch shape {
	case 0:
		return g.token()
	case 1:
		return g.token() + ` p@ss/w'rd"\&é+%` + g.token()
	case 2:
		return "-----BEGIN KEY-----\n" + g.token() + "\n" + g.token() + "\n-----END KEY-----"
	case 3:
		return json.Number(g.mark("123456789", 12))
	default:
		return g.mark("ghijklmnopqrstuvwxyz", 9)
	}
}

func (g *garden) variable(name string, value any) {
	text, isText := value.(string)
	if !isText {
		text = harness.JSON{Value: value}.String()
	}
	g.site.Call("POST", "/api/v2/variables", map[string]any{"key": name, "value": text})
}

func (g *garden) connection(name, field, value string) {
	g.site.Call("POST", "/api/v2/connections", map[string]any{"connection_id": name, "conn_type": "http", field: value})
}

func (g *garden) plant(kind string, shape int) {
	secret := g.secret(shape)
	text := fmt.Sprint(secret)
	key := keys[g.random.IntN(len(keys))]
	name := fmt.Sprint("item", len(g.places))
	uri := url.URL{Scheme: "https", User: url.UserPassword("etl", text), Host: "db.example.com"}
	switch kind {
	case "variable":
		name += "_" + key
		g.variable(name, secret)
	case "field":
		g.variable(name, map[string]any{"hosts": []any{map[string]any{key: secret, "port": 3306}}})
	case "list":
		name += "_" + key
		g.variable(name, []any{"first-of-two", secret})
	case "uri":
		g.variable(name, uri.String())
	case "xml":
		g.variable(name, "<db><password>"+html.EscapeString(text)+"</password></db>")
	case "flag":
		text = strings.TrimLeft(text, "-") // It would be taken for the next flag.
		g.conf[name] = []any{"--password", text}
	case "password":
		g.connection(name, "password", text)
	case "extra":
		g.connection(name, "extra", harness.JSON{Value: map[string]any{key: secret}}.String())
	case "host":
		g.connection(name, "host", uri.String())
	case "conf":
		g.conf[name] = map[string]any{key: secret}
	case "param":
		name = fmt.Sprint("login", shape/likeAWord)
		g.conf[name] = text
	case "backend":
		g.site.Scratch.Write(name, text)
	}
	g.places = append(g.places, map[string]string{"kind": kind, "name": name, "key": key})
	g.values = append(g.values, text)
}
