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

// Empty reports whether the news names nothing.
func (n News) Empty() bool { return n.size() == 0 }

func (n News) size() int { return len(n.DAGs) + len(n.Runs) }

// newsMerger merges news, so that a busy process sends ten messages a second at most.
type newsMerger struct {
	send func(News)

	mu sync.Mutex
	// pending is nil while no flush is due.
	pending *News
	// anything means that the next message must be empty news.
	anything bool
}

func (r *newsMerger) Tell(news News) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.pending == nil {
		r.pending = &News{}
		r.anything = false
		time.AfterFunc(newsInterval, r.flush)
	}
	tooMany := r.pending.size()+news.size() > maxNews
	if r.anything || news.Empty() || tooMany {
		r.anything = true
		*r.pending = News{}
		return
	}
	r.pending.DAGs = append(r.pending.DAGs, news.DAGs...)
	r.pending.Runs = append(r.pending.Runs, news.Runs...)
}

func (r *newsMerger) flush() {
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
