package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"golang.org/x/oauth2"
)

// errGroupsUnknown keeps a login from reading a list that was left out as an empty one.
var errGroupsUnknown = errors.New("the provider left out the groups, as Entra does for a person in over 200")

// hasOverage reports whether claims say that the groups are too many to be listed in them.
func hasOverage(profile map[string]any, groupsClaim string) bool {
	elsewhere, _ := profile["_claim_names"].(map[string]any)
	isPointedTo := elsewhere[groupsClaim] != nil || (groupsClaim == "groups" && profile["hasgroups"] == true)
	return isPointedTo && profile[groupsClaim] == nil
}

// askGraph gives the ids of a person's groups. Entra serves its user info from Microsoft Graph, so the access token goes to
// no host that would not have had it anyway. The address within the ID token is often that of an API which is retired.
func askGraph(ctx context.Context, userInfoEndpoint string, tokens *oauth2.Token) ([]any, error) {
	graph, err := url.Parse(userInfoEndpoint)
	if err != nil || graph.Host == "" {
		return nil, errors.New("it has no user info endpoint")
	}
	address := graph.ResolveReference(&url.URL{Path: "/v1.0/me/getMemberObjects"}).String()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(`{"securityEnabledOnly": false}`))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	tokens.SetAuthHeader(request)
	response, err := (&http.Client{Timeout: providerTimeout}).Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	var answer struct{ Value []any }
	err = json.NewDecoder(response.Body).Decode(&answer)
	if response.StatusCode != http.StatusOK || err != nil || answer.Value == nil {
		return nil, fmt.Errorf("%s answers %s with no list of groups", address, response.Status)
	}
	return answer.Value, nil
}
