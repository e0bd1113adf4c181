package flagset

import (
	"fmt"
	"log/slog"

	"github.com/spf13/pflag"

	"github.com/medusa-scheduler/medusa/internal/bucket"
	"github.com/medusa-scheduler/medusa/internal/store"
)

// LogBucket is the flag --log-bucket.
type LogBucket string

// Add adds the flag.
func (b *LogBucket) Add(flags *pflag.FlagSet) {
	flags.StringVar((*string)(b), "log-bucket", "",
		"where finished tasks' logs go, as s3://bucket/prefix?endpoint=URL&region=NAME (default: the database)")
}

// Open gives the bucket that the flag names.
func (b LogBucket) Open() (*bucket.S3, error) {
	opened, err := bucket.Open(string(b))
	if err != nil {
		return nil, fmt.Errorf("--log-bucket: %w", err)
	}
	return opened, nil
}

// Attach makes a store keep its logs in the bucket. It does nothing if the flag is empty.
func (b LogBucket) Attach(s *store.Store, logger *slog.Logger) error {
	if b == "" {
		return nil
	}
	opened, err := b.Open()
	if err != nil {
		return err
	}
	s.Logs.UseBucket(opened, logger)
	return nil
}
