package python

import (
	"encoding/json"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/mask"
)

// namedValue holds the parameters of the calls hide and redact. Python only hands values over, and decides nothing.
type namedValue struct {
	// Name is nil for a value that has none.
	Name  *string         `json:"name"`
	Value json.RawMessage `json:"value"`
	// Words is the task's setting sensitive_var_conn_names.
	Words string `json:"words"`
	// IsResult is set for what a task returns, in which fewer names count than in a Variable or a Connection.
	IsResult bool `json:"is_result"`
}

// secrets follows Airflow's mask_secret: a value with no name is a secret, unless it has keys that can decide.
func (v namedValue) secrets() []string {
	name := mask.Always
	var items []json.RawMessage
	switch {
	case v.IsResult:
		return mask.InWithWords(v.Words, "", string(v.Value))
	case v.Name != nil:
		name = *v.Name
	case json.Unmarshal(v.Value, &items) == nil:
		var all []string
		for _, item := range items {
			all = append(all, namedValue{Value: item, Words: v.Words}.secrets()...)
		}
		return all
	case len(v.Value) > 0 && v.Value[0] == '{':
		name = ""
	}
	return mask.InSetting(v.Words, name, string(v.Value))
}

func (v namedValue) redacted(masker *mask.Masker) json.RawMessage {
	if v.Name == nil {
		return masker.Values(v.Value)
	}
	return masker.SettingJSON(v.Words, *v.Name, v.Value)
}

// spellingsQuery holds the parameters of the call spellings, by which a pod keeps secrets out of its node's log.
type spellingsQuery struct {
	// Known is the Count of the pod's last answer.
	Known int `json:"known"`
}

type spellingsAnswer struct {
	Count     int      `json:"count"`
	Spellings []string `json:"spellings"`
}

func (q spellingsQuery) answer(masker *mask.Masker) spellingsAnswer {
	secrets := masker.Own()
	answer := spellingsAnswer{Count: len(secrets), Spellings: []string{}}
	for _, secret := range secrets[min(max(q.Known, 0), len(secrets)):] {
		answer.Spellings = append(answer.Spellings, mask.Spellings(secret)...)
	}
	return answer
}

var maskerCalls = []string{"hide", "redact", "spellings"}

// callMasker carries out one of maskerCalls.
func callMasker(masker *mask.Masker, method string, params json.RawMessage) (any, error) {
	switch method {
	case "hide":
		return withParams(params, func(value namedValue) (any, error) {
			secrets := value.secrets()
			masker.Add(secrets...)
			return secrets, nil
		})
	case "redact":
		return withParams(params, func(value namedValue) (any, error) { return value.redacted(masker), nil })
	default:
		return withParams(params, func(query spellingsQuery) (any, error) { return query.answer(masker), nil })
	}
}

// secrets gives what the conversation has learnt to hide, in order.
func (c *conversation) secrets() []string { return slices.Sorted(slices.Values(c.masker.Own())) }
