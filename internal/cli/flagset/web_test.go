package flagset

import (
	"strings"
	"testing"
)

func TestTheCommasOfAnLDAPNameDivideNoRule(t *testing.T) {
	for value, want := range map[string]string{
		"*=viewer,data=operator:dw":                          "*=viewer|data=operator:dw",
		"CN=Data,OU=Groups,DC=corp,DC=com=operator:dw":       "CN=Data,OU=Groups,DC=corp,DC=com=operator:dw",
		"cn=admin,ou=viewer,dc=corp=viewer,platform=admin":   "cn=admin,ou=viewer,dc=corp=viewer|platform=admin",
		`CN=Doe\, J, OU=a=admin,CN=b,O=c=viewer`:             `CN=Doe\, J, OU=a=admin|CN=b,O=c=viewer`,
		`"CN=Data,DC=corp=viewer",Sales, EMEA=viewer,a=typo`: "CN=Data,DC=corp=viewer|Sales, EMEA=viewer|a=typo",
		"a=typo,dc=admin":                                    "a=typo|dc=admin",
	} {
		if got := strings.Join(splitRules(value), "|"); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
