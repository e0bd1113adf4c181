package settings

import (
	"strings"
	"testing"
)

func TestACommentIsNoPartOfAValue(t *testing.T) {
	for line, want := range map[string]string{
		"a=eu-1  # the region":           "eu-1",
		"a=eu-1\t#the region":            "eu-1",
		"a=eu-1 #":                       "eu-1",
		"  export a = eu-1 ":             "eu-1",
		"a=  # not set":                  "",
		"a=#fff":                         "#fff",
		"a=http://h/#top # it's the top": "http://h/#top",
		"a=it's # Ann's":                 "it's",
		`a="x \" # y" #note`:             `"x \" # y"`,
		`a='x # y' # 'note'`:             `'x # y'`,
		`a={"to": "x #y"} # {"old": 1}`:  `{"to": "x #y"}`,
	} {
		variables, err := Variables.Parse([]byte(line+"\r\n"), Env)
		if err != nil || len(variables) != 1 || variables[0].Key != "a" || variables[0].Value != want {
			t.Errorf("%s: got %+v and %v, want %q", line, variables, err, want)
		}
	}
	_, err := Variables.Parse([]byte("\na=tell #data"), Env)
	if err == nil || !strings.Contains(err.Error(), "line 2: its # may begin a comment") {
		t.Errorf("a # that may be either gave %v", err)
	}
}
