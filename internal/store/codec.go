package store

import (
	"encoding/json"
	"sync"

	"github.com/klauspost/compress/zstd"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// The options keep an idle process small; they can fail only if misspelt.
var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(2),
			zstd.WithWindowSize(1<<18), zstd.WithLowerEncoderMem(true), zstd.WithZeroFrames(true))
		return e
	})
	decoder = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(2))
		return d
	})
)

func compress(plain []byte) binary { return encoder().EncodeAll(plain, nil) }

func decompress(packed []byte) ([]byte, error) { return decoder().DecodeAll(packed, nil) }

// seal stores a value as JSON, compressed and encrypted.
func (s *Store) seal(value any) (binary, error) {
	plain, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return s.key.Seal(compress(plain)), nil
}

func (s *Store) unseal(sealed []byte, value any) error {
	packed, err := s.key.Open(sealed)
	if err != nil {
		return err
	}
	plain, err := decompress(packed)
	if err != nil {
		return err
	}
	return json.Unmarshal(plain, value)
}

// jsonList spells a list as gorm's JSON serializer does: NULL when there is none.
func jsonList[T string | flow.AssetUpdate](items []T) *string {
	if len(items) == 0 {
		return nil
	}
	text, _ := json.Marshal(items) // these types always marshal
	return new(string(text))
}
