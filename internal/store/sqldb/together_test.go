package sqldb

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"

	"gorm.io/gorm"

	"github.com/medusa-scheduler/medusa/internal/store/dialect"
)

func TestWritesThatWaitTogetherShareACommitAndNoFault(t *testing.T) {
	refused, broken := errors.New("refused"), errors.New("broken")
	for fault, transactions := range map[error]int{refused: 1, broken: 3} {
		opened, err := Open(t.Context(), dialect.SQLite(filepath.Join(t.TempDir(), "test.db")), nil)
		if err != nil {
			t.Fatal(err)
		}
		db := opened.AsSystem()
		if err := db.connection.Writer.Exec("CREATE TABLE notes (n INTEGER)").Error; err != nil {
			t.Fatal(err)
		}
		var writers sync.WaitGroup
		results, last := make([]error, 3), make([]gorm.ConnPool, 3)
		busy := db.connection.Writer.Begin()
		for n := range results {
			writers.Go(func() {
				results[n] = db.WriteTogether(t.Context(), refused, func(tx *gorm.DB) error {
					last[n] = tx.Statement.ConnPool
					if n == 1 && errors.Is(fault, refused) {
						return fault
					}
					if err := tx.Exec("INSERT INTO notes VALUES (?)", n).Error; err != nil || n != 1 {
						return err
					}
					return fault
				})
			})
		}
		for waiting := 0; waiting < len(results); runtime.Gosched() {
			db.waiting.mu.Lock()
			waiting = len(db.waiting.writes)
			db.waiting.mu.Unlock()
		}
		busy.Rollback()
		writers.Wait()
		notes, err := SelectAll[int](db.Read(t.Context()), "SELECT n FROM notes ORDER BY n")
		if err := errors.Join(err, db.Close()); err != nil {
			t.Fatal(err)
		}
		got := fmt.Sprint(results, notes, len(slices.Compact(last)))
		if want := fmt.Sprint([]error{nil, fault, nil}, []int{0, 2}, transactions); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
