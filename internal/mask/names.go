package mask

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
)

var (
	// sensitiveParts make a name sensitive wherever they stand in it, whatever its case and its separators are.
	sensitiveParts = strings.Fields(`accesskey accountkey apikey appkey authkey authorization bearer clientkey connectionstring
		connstr cookie credential encryptionkey fernetkey hmackey keyfiledict keyfilejson keytab kubeconfig licensekey masterkey
		passcode passphrase passwd password privatekey proxies proxy pwd secret serviceaccount sessionkey sharedkey signingkey
		sshkey sslkey subscriptionkey tlskey token webhook 密码 密钥 秘钥 口令 令牌`)
	// sensitiveEndings are parts of harmless words too, so each counts only as the last word of a name.
	sensitiveEndings = strings.Fields("auth creds jwt otp pass pat pin pkey psk pw sas sig signature")
	// describingEndings end a name that is about a secret, as token_path is.
	describingEndings = strings.Fields(`account count dir enabled expires expiry file length method name names path proxies proxy
		tokens ttl type version`)

	lastWordPattern = regexp.MustCompile(`([A-Z]?[a-z]+|[A-Z]+)[^A-Za-z]*$`)

	siteParts = sync.OnceValue(func() []string { return parts(os.Getenv("AIRFLOW__CORE__SENSITIVE_VAR_CONN_NAMES")) })
)

// Sensitive reports whether a name suggests that its value is a secret.
func Sensitive(name string) bool { return sensitive(name, nil) }

// names judges the names within one value, which mostly repeat.
type names struct {
	moreParts []string
	judged    map[string]bool
}

func newNames(words string) *names { return &names{moreParts: parts(words), judged: map[string]bool{}} }

func (n *names) isSensitive(name string) bool {
	verdict, found := n.judged[name]
	if !found {
		verdict = sensitive(name, n.moreParts)
		n.judged[name] = verdict
	}
	return verdict
}

func sensitive(name string, moreParts []string) bool {
	if name == "" {
		return false
	}
	plain := lettersOf(name)
	isInName := func(part string) bool { return strings.Contains(plain, part) }
	for _, list := range [][]string{sensitiveParts, siteParts(), moreParts} {
		if slices.ContainsFunc(list, isInName) {
			return true
		}
	}
	return slices.ContainsFunc(sensitiveEndings, isInName) && slices.Contains(sensitiveEndings, lastWord(name))
}

func describesSecret(name string) bool { return slices.Contains(describingEndings, lastWord(name)) }

func lastWord(name string) string {
	match := lastWordPattern.FindStringSubmatch(name)
	if match == nil {
		return ""
	}
	return strings.ToLower(match[1])
}

// parts reads Airflow's setting sensitive_var_conn_names.
func parts(setting string) (found []string) {
	for word := range strings.SplitSeq(setting, ",") {
		if part := lettersOf(word); part != "" {
			found = append(found, part)
		}
	}
	return found
}

// lettersOf gives a name's letters and digits, in lower case.
func lettersOf(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}
