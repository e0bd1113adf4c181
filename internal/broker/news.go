package broker

import (
	"slices"
	"sync"
	"time"
)

const (
	newsInterval = 100 * time.Millisecond
	// maxNews bounds the ids of one message. More are told as empty news.
	maxNews = 10_000
	// newsBuffer is how many messages wait for a reader.
	newsBuffer = 256
)

// News names the DAGs and the runs that have changed, for the pages that show them. Empty news means that
// anything may have.
type News struct {
	DAGs []int64 `json:"dags,omitempty"`
	Runs []int64 `json:"runs,omitempty"`
}

// Empty reports whether it names nothing.
func (n News) Empty() bool { return len(n.DAGs)+len(n.Runs) == 0 }

// newsroom merges news, so that a busy process sends ten messages a second at most.
type newsroom struct {
	send func(News)

	mu       sync.Mutex
	pending  *News
	anything bool
}

func (r *newsroom) Tell(news News) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pending == nil {
		r.pending, r.anything = &News{}, false
		time.AfterFunc(newsInterval, r.flush)
	}
	r.anything = r.anything || news.Empty() || len(r.pending.DAGs)+len(r.pending.Runs)+len(news.DAGs)+len(news.Runs) > maxNews
	if r.anything {
		*r.pending = News{}
	} else {
		*r.pending = News{append(r.pending.DAGs, news.DAGs...), append(r.pending.Runs, news.Runs...)}
	}
}

func (r *newsroom) flush() {
	r.mu.Lock()
	news := *r.pending
	r.pending = nil
	r.mu.Unlock()
	slices.Sort(news.DAGs)
	slices.Sort(news.Runs)
	r.send(News{slices.Compact(news.DAGs), slices.Compact(news.Runs)})
}

func offerNews(reader chan<- News, news News) {
	select {
	case reader <- news:
	default:
	}
}
