package mask_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/medusa-scheduler/medusa/internal/mask"
)

func TestSensitiveNames(t *testing.T) {
	for name := range strings.FieldsSeq(`my-api-key apiKey X-API-KEY account_key pwd credentials keyfile_json kube_config client_key
		extra__google_cloud_platform__keyfile_dict db.pass dbPass DB_PASS2 basic_auth 数据库密码`) {
		if !mask.Sensitive(name) {
			t.Errorf("%s is not sensitive", name)
		}
	}
	for name := range strings.FieldsSeq("key author passenger pass_rate compass path spin auth_type signal sort_key") {
		if mask.Sensitive(name) {
			t.Errorf("%s is sensitive", name)
		}
	}
}

func TestSecretsAreFoundInEachShape(t *testing.T) {
	for _, c := range []struct{ name, text, all, distinct string }{
		{"plain", "hunter2", "", ""},
		{"password", "airflow", "airflow", ""},
		{"pin", "4711", "4711", ""},
		{"tokens", `{"max_tokens": 4096}`, "", ""},
		{"secret_name", "prod/db/1", "", ""},
		{"webhook_url", "https://h/T1", "https://h/T1", "https://h/T1"},
		{"VAULT_SECRET_ID", "k-123456", "k-123456", "k-123456"},
		{"tokenizer_api_key", "k-123456", "k-123456", "k-123456"},
		{"", `[{"password": 12345678, "on": true}, {"keys": {"api_key": ["k-123456"]}}]`, "12345678|k-123456", "12345678|k-123456"},
		{"", `{"keyfile_json": "{\"project\": \"shop-123\", \"private_key\": \"k-123456\"}"}`, "k-123456|shop-123", "k-123456"},
		{"", `[{"name": "TOKEN", "value": "k-123456"}, {"name": "DAY", "value": "2024-01-01"}]`, "k-123456", "k-123456"},
		{"url", "mysql://me:p%40ss1@db/x", "p%40ss1|p@ss1", "p%40ss1"},
		{"url", "a://me:p@ss@h,b://you:other1@h", "other1|p@ss", "other1"},
		{"url", "http://host:8080/@me image:tag@sha256:00", "", ""},
		{"dsn", "me:hunter2@tcp(db:3306)/x", "hunter2", "hunter2"},
		{"dsn", "Server=db;Pwd=hunter2;Token=$TOKEN", "hunter2", "hunter2"},
		{"yaml", "user: me\npassword: hunter2\n", "hunter2", "hunter2"},
		{"token", "one\r\ntwo", "one|one\r\ntwo|two", "one\r\ntwo"},
	} {
		if got := strings.Join(mask.In(c.name, c.text), "|"); got != c.all {
			t.Errorf("%s has the secrets %q, want %q", c.text, got, c.all)
		}
		if got := strings.Join(mask.Distinct(c.name, c.text), "|"); got != c.distinct {
			t.Errorf("%s has the distinct secrets %q, want %q", c.text, got, c.distinct)
		}
	}
}

func TestPasswordsWithinTexts(t *testing.T) {
	for _, text := range []string{
		`{'user': 'a', 'password': 'X'}`, `sent {"a": "b", "password":"X"}`, `password: X`, `INFO: user: a, password: X, port: 1`,
		`curl -H "Authorization: Bearer X" h`, `curl -H 'X-Api-Key: X'`, `Bearer X`, `curl -s -u me:X h`, `mysql -u me -pX db`,
		`load --verbose --password X --day 1`, `load --api-key 'X'`, `['--password', 'X']`, `{"args":["--password","X","db"]}`,
		`<db><password>X</password></db>`, `<name>db.password</name> <value>X</value>`, `jdbc:oracle:thin:scott/X@db:1521/x`,
		`[["user","me"],["password","X"]]`, `[('user', 'me'), ('password', 'X')]`, `options="a=1 password=X"`,
	} {
		filled := strings.Replace(strings.ReplaceAll(text, "X", "hunter2"), "hunter2-Api", "X-Api", 1)
		if got := mask.Distinct("", filled); !slices.Equal(got, []string{"hunter2"}) {
			t.Errorf("%s has the secrets %q", filled, got)
		}
		if got := mask.New().Shown("", filled); got != strings.ReplaceAll(filled, "hunter2", mask.Hidden) {
			t.Errorf("%s shows as %s", filled, got)
		}
	}
}

func TestOrdinaryDataHasNoSecrets(t *testing.T) {
	for _, text := range []string{
		`["password","email"]`, `[["token","user","day"]]`, `["--no-password","shop"]`, `["--token","--verbose"]`,
		`psql --no-password shop`, `login --password-stdin host1`, `load --token-file /etc/t1 --password "$PASSWORD"`,
		`an invalid token: expired`, `uses Bearer authentication`, `select * from u where password = other_col`,
	} {
		if got := mask.In("", text); len(got) > 0 {
			t.Errorf("%s has the secrets %q", text, got)
		}
	}
}

func TestNamesThatOnlyMentionASecretCountOnlyInSettings(t *testing.T) {
	for name := range strings.FieldsSeq(`secretary tokenizer secret_name credentials_path next_page_token NextToken token_url
		password_file SecretId passwordless tokenized_text`) {
		text := fmt.Sprintf(`{%q:"prod/db/1"}`, name)
		if got := slices.Concat(mask.In("", text), mask.Distinct("", text)); len(got) > 0 {
			t.Errorf("%s has the secrets %q", text, got)
		}
		if mask.New().ShownData(text) != text || string(mask.New().JSON("", []byte(text))) != text {
			t.Errorf("%s is hidden in data", text)
		}
		if len(mask.InSetting("", "", text)) != 1 || mask.New().Shown("", text) == text {
			t.Errorf("%s shows in a setting", text)
		}
	}
}

const printer = `
import csv, json, os, pprint, shlex, sys, urllib.parse
p = os.environ["P"]
print({"body": json.dumps({"p": p})}, json.dumps(json.dumps({"p": p})), repr(Exception(repr(p))), ascii(p), [shlex.quote(p)])
print(json.dumps(repr(p)), json.dumps(p).encode(), repr(repr(p.encode())), urllib.parse.quote(json.dumps(p)))
csv.writer(sys.stdout).writerows([[p], [json.dumps(p)]])
for width in range(30, 60) if p.replace(" ", "").isalpha() else []:
    pprint.pprint({"x": p}, width=width)
`

func TestWhatPythonAndBashPrintIsHidden(t *testing.T) {
	const script = `python3 -c "$0"; printf '%q\n' "$P"; declare -p P; set -x; true $P; true "$P"`
	for _, secret := range []string{
		`Zq7"p@ß/w ö\rd&Zq7`, `Zq7'a"b\c$d!Zq7`, `Zq7 密'😀 Zq7`, `Zq7$ a,Zq7`, "Zqright Zqhorse Zqbattery Zqstaple Zqred Zqfox Zqend",
	} {
		for _, locale := range []string{"C", "C.UTF-8"} {
			command := exec.CommandContext(t.Context(), "bash", "-c", script, printer)
			command.Env = append(os.Environ(), "P="+secret, "LC_ALL="+locale, "PYTHONUTF8=1")
			output, err := command.CombinedOutput()
			shown := mask.New(secret).Text(string(output))
			if err != nil || strings.Contains(shown, "Zq") || strings.Contains(shown, "Traceback") {
				t.Errorf("%s in %s: %v\n%s", secret, locale, err, shown)
			}
		}
	}
}

func TestWordsOfAPassphraseStayReadable(t *testing.T) {
	const line = "the horse is correct: {'a': 'staple'}"
	if got := mask.New("correct horse battery staple").Text(line); got != line {
		t.Errorf("got %s", got)
	}
}

func TestWhatPeopleAreShown(t *testing.T) {
	for text, want := range map[string]string{
		"postgres://me:pw@db/x?sslpassword=pw&a=b":             "postgres://me:***@db/x?sslpassword=***&a=b",
		`{"credentials": {"a": 1}, "copy": "a hunter2"}`:       `{"copy":"a ***","credentials":"***"}`,
		`{"pwd": "k-123456",  "again": "k-123456", "n": 1.50}`: `{"again":"***","n":1.50,"pwd":"***"}`,
		`export PASSWORD="$PASSWORD"`:                          `export PASSWORD="$PASSWORD"`,
	} {
		if got := mask.New("hunter2").Shown("", text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestOverlappingSecretsLeaveNothingShowing(t *testing.T) {
	if got := mask.New("abcdef").With("defghi", "cde").Text("<abcdefghi> abcdefabcdef"); got != "<***> ******" {
		t.Errorf("got %s", got)
	}
}

func TestBase64IsHiddenAtEachOffset(t *testing.T) {
	for _, user := range []string{"a:", "ab:", "abc:"} {
		header := base64.StdEncoding.EncodeToString([]byte(user + "hunter2hunter2"))
		if got := mask.New("hunter2hunter2").Text(header); len(strings.Trim(got, "=")) > 12 {
			t.Errorf("%s shows as %s", header, got)
		}
	}
}

func TestMaskingDoesNotDependOnWhereWritesDivide(t *testing.T) {
	secrets := []string{"hunter2", "hunter2-extended", "abab1", "aaa", "two\nlines"}
	masker := mask.New(secrets[:2]...).With(secrets[2:]...)
	rapid.Check(t, func(t *rapid.T) {
		words := append([]string{"hun", "ab", "a", " ", "\n", "-ext", "two"}, secrets...)
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(words)).Draw(t, "words"), "")
		stream := mask.Stream{Masker: masker}
		var got []byte
		for rest := text; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "write")
			got = append(got, stream.Pass([]byte(rest[:n]))...)
			rest = rest[n:]
		}
		shown := string(append(got, stream.Flush()...))
		shows := func(secret string) bool { return strings.Contains(shown, secret) }
		if shown != masker.Text(text) || slices.ContainsFunc(secrets, shows) {
			t.Fatalf("got %q, want %q", shown, masker.Text(text))
		}
	})
}

func manySecrets(count int) (secrets []string) {
	for i := range count {
		secrets = append(secrets, fmt.Sprintf("sk-%.8x", sha256.Sum256(fmt.Append(nil, i))))
	}
	return secrets
}

const logLine = "[2024-03-01T06:00:00Z] INFO - the task sk-1 has copied 12345 rows to s3://lake/orders\n"

// A pass for each secret would take many minutes here.
func TestManySecretsInALargeLog(t *testing.T) {
	secrets := manySecrets(20_000)
	log := strings.Repeat(logLine, 200_000)
	if got := mask.New(secrets...).Text(log + secrets[777]); got != log+mask.Hidden {
		t.Errorf("the log ends with %q", got[len(got)-100:])
	}
}

func BenchmarkLog(b *testing.B) {
	log := []byte(strings.Repeat(logLine, 1000))
	for _, count := range []int{1, 100, 10_000} {
		b.Run(fmt.Sprint(count, " secrets"), func(b *testing.B) {
			stream := mask.Stream{Masker: mask.New(manySecrets(count)...)}
			b.SetBytes(int64(len(log)))
			for b.Loop() {
				stream.Pass(log)
			}
		})
	}
}
