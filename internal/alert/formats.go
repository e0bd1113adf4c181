package alert

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// format is what one kind of webhook expects.
type format struct {
	// write gives the body, and may add to the request's URL and headers.
	write func(m *Message, request *http.Request, secret string, now time.Time) []byte
	signs bool
	// pace is the time between two messages that keeps within the service's limit.
	pace time.Duration
	// codeKey names the number in a 200's body that is 0 for success. throttled gives the wait that such a number asks for.
	codeKey   string
	throttled map[int]time.Duration
}

// twentyAMinute leaves room for requests that arrive closer together than they were sent.
const twentyAMinute = 3200 * time.Millisecond

var formats = map[string]format{
	"json":  {write: plainJSON, signs: true},
	"slack": {write: slack, pace: time.Second},
	// DingTalk has had two codes for sending too fast, and then shuts a robot out for ten minutes.
	"dingtalk": {
		write: dingTalk, signs: true, pace: twentyAMinute, codeKey: "errcode",
		throttled: map[int]time.Duration{130101: 10 * time.Minute, 410100: 10 * time.Minute},
	},
	"feishu": {
		write: feishu, signs: true, pace: 700 * time.Millisecond, codeKey: "code",
		throttled: map[int]time.Duration{11232: time.Minute},
	},
	"wecom": {
		write: weCom, pace: twentyAMinute, codeKey: "errcode",
		throttled: map[int]time.Duration{45009: time.Minute},
	},
}

// maxTextBytes is WeCom's limit on a text, which is the lowest. Slack takes 3,000 characters, and the others a body of 20 KB.
const maxTextBytes = 2048

type object = map[string]any

func encode(value any) []byte {
	content, _ := json.Marshal(value) // these are strings, numbers and times
	return content
}

func sign(key, text string) []byte {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(text))
	return mac.Sum(nil)
}

func plainJSON(m *Message, request *http.Request, secret string, _ time.Time) []byte {
	body := encode(m)
	if secret != "" {
		request.Header.Set("X-Medusa-Signature", "sha256="+hex.EncodeToString(sign(secret, string(body))))
	}
	return body
}

var (
	// Every chat writes a mention or a link with angle brackets or an at sign, and not all have an escape for them.
	withoutMarkup = strings.NewReplacer("<", "‹", ">", "›", "@", "＠")
	slackEscaped  = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	// linkJoint is where a client would see a URL, a bare domain, an IP or a Markdown link.
	linkJoint = regexp.MustCompile(`(:)(//)|(\.)([\pL\pN])|(])(\()`)
)

// slack puts the text in plain_text, which Slack neither formats nor links. The outer text is only for notifications.
func slack(m *Message, _ *http.Request, _ string, _ time.Time) []byte {
	section := func(text object) object { return object{"type": "section", "text": text} }
	text := cut(withoutMarkup.Replace(m.text()), maxTextBytes)
	blocks := []object{section(object{"type": "plain_text", "text": text, "emoji": false})}
	if link := slackEscaped.Replace(m.Link); link != "" && len(link) < maxTextBytes {
		blocks = append(blocks, section(object{"type": "mrkdwn", "text": "<" + link + "|Open in Medusa>", "verbatim": true}))
	}
	return encode(object{"text": slackEscaped.Replace(inert(m.subject())), "blocks": blocks, "unfurl_links": false})
}

// inert removes markup, and breaks links with a space of no width. These clients make a link of whatever looks like one.
func inert(text string) string {
	return linkJoint.ReplaceAllString(withoutMarkup.Replace(text), "$1$3$5\u200b$2$4$6")
}

// chatText gives a message as plain text, whose only link is the one to Medusa at its end.
func chatText(m *Message) string {
	link := ""
	if m.Link != "" && len(m.Link) < maxTextBytes/2 {
		link = "\n" + m.Link
	}
	return cut(inert(m.text()), maxTextBytes-len(link)) + link
}

func dingTalk(m *Message, request *http.Request, secret string, now time.Time) []byte {
	if secret != "" {
		stamp := strconv.FormatInt(now.UnixMilli(), 10)
		query := request.URL.Query()
		query.Set("timestamp", stamp)
		query.Set("sign", base64.StdEncoding.EncodeToString(sign(secret, stamp+"\n"+secret)))
		request.URL.RawQuery = query.Encode()
	}
	return encode(object{"msgtype": "text", "text": object{"content": chatText(m)}})
}

// feishu signs the other way round: the time and the secret are the key, and the text is empty.
func feishu(m *Message, _ *http.Request, secret string, now time.Time) []byte {
	body := object{"msg_type": "text", "content": object{"text": chatText(m)}}
	if secret != "" {
		stamp := strconv.FormatInt(now.Unix(), 10)
		body["timestamp"] = stamp
		body["sign"] = base64.StdEncoding.EncodeToString(sign(stamp+"\n"+secret, ""))
	}
	return encode(body)
}

func weCom(m *Message, _ *http.Request, _ string, _ time.Time) []byte {
	return encode(object{"msgtype": "text", "text": object{"content": chatText(m)}})
}
