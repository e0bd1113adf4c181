package i18n

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

var (
	testFull  = Define("test_full", "pool %q is full", "资源池 %q 已满")
	testAfter = Define("test_after", "%s, after %s tries", "尝试 %[2]s 次后，%[1]s")
)

// throughDatabase gives what a reader gets of a text that was stored.
func throughDatabase(t interface{ Fatal(...any) }, text Text) Text {
	stored, err := text.Value()
	if err != nil {
		t.Fatal(err)
	}
	var read Text
	if err := read.Scan([]byte(stored.(string))); err != nil {
		t.Fatal(err)
	}
	return read
}

func TestATextIsStoredAsACodeAndReadInEitherLanguage(t *testing.T) {
	text := testAfter.With(testFull.With("db"), 3)
	const wantStored = `{"code":"test_after","args":[{"code":"test_full","args":["db"]},"3"]}`
	if stored, _ := text.Value(); stored != wantStored {
		t.Errorf("it is stored as %s", stored)
	}
	read := throughDatabase(t, text)
	if read != text || read.In(English) != `pool "db" is full, after 3 tries` || read.In(Chinese) != `尝试 3 次后，资源池 "db" 已满` {
		t.Errorf("it reads as %q and %q", read.In(English), read.In(Chinese))
	}
	if inJSON, _ := json.Marshal(read); string(inJSON) != `"pool \"db\" is full, after 3 tries"` {
		t.Errorf("its JSON is %s", inJSON)
	}
}

func TestASentenceThatWasStoredInEnglishStillShows(t *testing.T) {
	for _, sentence := range []string{"the DAG is paused", "100% of {0} rows", `{"code": 500}`, `{"code":"nobody's"}`} {
		var read Text
		if err := read.Scan(sentence); err != nil || read.In(English) != sentence || read.In(Chinese) != sentence {
			t.Errorf("%q reads as %q (%v)", sentence, read.In(Chinese), err)
		}
	}
}

func TestUsersWordsStayWords(t *testing.T) {
	lookalikes := rapid.SampledFrom([]string{`{"code":"test_full","args":["db"]}`, `{"code":`, "%s %!d", ""})
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.OneOf(lookalikes, rapid.String()).Draw(t, "words")
		if got := throughDatabase(t, Verbatim(words)).In(Chinese); got != words {
			t.Fatalf("verbatim, they read as %q", got)
		}
		if got := throughDatabase(t, testAfter.With(Verbatim(words), words)).String(); got != words+", after "+words+" tries" {
			t.Fatalf("as arguments, they read as %q", got)
		}
	})
}

func TestAnyTextFitsItsColumn(t *testing.T) {
	huge := strings.Repeat("数\x00\xff", 100_000)
	for _, text := range []Text{Verbatim(huge), testAfter.With(Verbatim(huge), 3)} {
		read := throughDatabase(t, text)
		if len(read.stored) > 2*maxStoredBytes || !utf8.ValidString(read.stored) || !strings.HasPrefix(read.String(), "数") {
			t.Errorf("%d bytes are stored, and start with %.40q", len(read.stored), read)
		}
	}
}

func TestEditReachesEveryArgumentAndNoPhrase(t *testing.T) {
	hide := func(words string) string { return strings.ReplaceAll(words, "pool", "***") }
	if got := testAfter.With(testFull.With("my pool"), "pool").Edit(hide).String(); got != `pool "my ***" is full, after *** tries` {
		t.Error(got)
	}
}

func TestARefusalIsTranslatedWithinOtherErrors(t *testing.T) {
	refusal := Refusef("there is no DAG %q", "etl")
	text := FromError(fmt.Errorf("line 3: %w", refusal))
	if text.In(English) != `line 3: there is no DAG "etl"` || text.In(Chinese) != `line 3: DAG "etl" 不存在` {
		t.Errorf("it reads as %q and %q", text.In(English), text.In(Chinese))
	}
	if full := testFull.With("db"); FromError(full.Err()) != full {
		t.Error("a text does not come back from its error")
	}
}
