package ui

import (
	"cmp"
	"context"
	"slices"

	"github.com/medusa-scheduler/medusa/internal/flow"
	"github.com/medusa-scheduler/medusa/internal/store/versiondb"
	"github.com/medusa-scheduler/medusa/web/ui/source"
)

const maxEditions = 50

// codeTab is a DAG's file in one version, with the difference from the version before.
type codeTab struct {
	*source.Listing
	Editions []versiondb.Deployed
	Number   int
}

func (s *dagPages) codeTab(ctx context.Context, page *dagPage) (any, error) {
	editions, err := s.store.Versions.Latest(ctx, page.DAG.ID, maxEditions)
	if err != nil {
		return nil, err
	}
	number := cmp.Or(page.Query.number("version", 0), page.Version.Number)
	at := slices.IndexFunc(editions, func(e versiondb.Deployed) bool { return e.Number == number })
	if at < 0 {
		return nil, flow.NotFoundf("version %d is not among the latest %d of this DAG", number, maxEditions)
	}
	version, err := s.store.Versions.Get(ctx, editions[at].ID)
	if err != nil {
		return nil, err
	}
	listing, err := s.sources.List(ctx, editions[at].DeployID, version.DAG.File)
	if err != nil {
		return nil, err
	}
	if at+1 < len(editions) {
		earlier, err := s.sources.TextAt(ctx, editions[at+1].DeployID, version.DAG.File)
		if err != nil {
			return nil, err
		}
		listing.Diff = source.Diff(earlier, listing.Text)
	}
	return &codeTab{Listing: listing, Editions: editions, Number: number}, nil
}

// sourceThatRan gives the file that an attempt ran, with the difference to the live one. With no attempt it gives the run's.
func (s *panels) sourceThatRan(ctx context.Context, p *panel, attempt *flow.Attempt) (*source.Listing, error) {
	deployID := p.Run.DeployID
	if attempt != nil {
		deployID = attempt.DeployID
	}
	listing, err := s.sources.List(ctx, deployID, p.Version.DAG.File)
	if err != nil {
		return nil, err
	}
	liveID, err := s.store.Deploys.OfVersion(ctx, p.DAG.VersionID)
	if err != nil {
		return nil, err
	}
	if liveID != deployID {
		live, err := s.sources.TextAt(ctx, liveID, p.DAG.File)
		if err != nil {
			return nil, err
		}
		listing.Diff = source.Diff(listing.Text, live)
	}
	return listing, nil
}
