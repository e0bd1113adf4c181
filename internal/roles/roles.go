// Package roles says who may do what: the roles, their grants for teams, and the DAGs that grants reach.
package roles

import (
	"slices"
	"strings"

	"github.com/medusa-scheduler/medusa/internal/flow"
)

// Role is what somebody may do. Each includes the one before it.
type Role string

// The roles, from the least to the most.
const (
	Viewer   Role = "viewer"
	Operator Role = "operator"
	Admin    Role = "admin"
)

var roles = []Role{Viewer, Operator, Admin}

// Includes reports whether the role allows all that another does.
func (r Role) Includes(other Role) bool { return slices.Index(roles, r) >= slices.Index(roles, other) }

// Grant gives a role over the DAGs that a team owns or, with no team, over everything.
type Grant struct {
	Role Role
	Team string
}

const maxTeamBytes = 250

// ParseGrant reads "operator" or "operator:TEAM".
func ParseGrant(text string) (Grant, error) {
	role, team, limited := strings.Cut(text, ":")
	grant := Grant{Role(strings.ToLower(strings.TrimSpace(role))), TeamOf(team)}
	if grant.Role == "op" { // as Airflow calls it
		grant.Role = Operator
	}
	namesOneTeam := grant.Team != "" && len(grant.Team) <= maxTeamBytes && !strings.Contains(grant.Team, ",")
	switch {
	case !slices.Contains(roles, grant.Role):
		return grant, flow.Invalidf("there is no role %q; the roles are viewer, operator and admin, and ROLE:TEAM limits one to a team's DAGs", role)
	case limited && !namesOneTeam:
		return grant, flow.Invalidf("the role %q needs the name of one team after the colon, of %d bytes at most", text, maxTeamBytes)
	}
	return grant, nil
}

func (g Grant) String() string { return strings.TrimSuffix(string(g.Role)+":"+g.Team, ":") }

// MarshalText spells a grant as ParseGrant reads it.
func (g Grant) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (g *Grant) UnmarshalText(text []byte) (err error) {
	*g, err = ParseGrant(string(text))
	return err
}

// TeamOf gives the team that an owner's name stands for.
func TeamOf(owner string) string { return strings.ToLower(strings.TrimSpace(owner)) }

// TeamsOf gives the teams of a DAG's owners. People write several in one string, with commas.
func TeamsOf(owners []string) []string {
	var teams []string
	for name := range strings.SplitSeq(strings.Join(owners, ","), ",") {
		if team := TeamOf(name); team != "" && len(team) <= maxTeamBytes {
			teams = append(teams, team)
		}
	}
	slices.Sort(teams)
	return slices.Compact(teams)
}

// Grants are all that somebody may do.
type Grants []Grant

// Purview gives the DAGs in which the grants give a role.
func (g Grants) Purview(role Role) Purview {
	var purview Purview
	for _, grant := range g {
		if !grant.Role.Includes(role) {
			continue
		}
		if grant.Team == "" {
			return Purview{All: true}
		}
		purview.Teams = append(purview.Teams, grant.Team)
	}
	return purview
}

// Capped gives the grants with no role above one.
func (g Grants) Capped(most Role) Grants {
	capped := slices.Clone(g)
	for i := range capped {
		if capped[i].Role.Includes(most) {
			capped[i].Role = most
		}
	}
	return capped
}

// Purview is a set of DAGs: all, or those that some teams own.
type Purview struct {
	All   bool
	Teams []string
}

// Empty reports whether no DAG can be in it.
func (r Purview) Empty() bool { return !r.All && len(r.Teams) == 0 }

// Covers reports whether a DAG with these owners is in it.
func (r Purview) Covers(owners []string) bool {
	return r.All || slices.ContainsFunc(TeamsOf(owners), func(team string) bool { return slices.Contains(r.Teams, team) })
}
