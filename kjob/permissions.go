package kjob

import (
	"context"
	"encoding/json"
	"strings"
)

// Permission is a verb on a kind of object. Resource may end in a subresource, as pods/log does.
type Permission struct{ Verb, Group, Resource string }

func (p Permission) String() string { return p.Verb + " " + p.Resource }

// Permissions lists all that running Jobs takes.
func Permissions() (all []Permission) {
	for _, rule := range []struct{ group, resource, verbs string }{
		{"batch", "jobs", "create get list watch patch delete"},
		{"", "pods", "list watch patch delete"},
		{"", "pods/log", "get"},
		{"", "events", "list watch"},
		{"", "secrets", "create"},
	} {
		for verb := range strings.FieldsSeq(rule.verbs) {
			all = append(all, Permission{Verb: verb, Group: rule.group, Resource: rule.resource})
		}
	}
	return all
}

// Lacks asks the cluster which of the [Permissions] the credentials do not have in a namespace. It changes nothing.
func (c *Client) Lacks(ctx context.Context, namespace string) (lacking []Permission, err error) {
	for _, permission := range Permissions() {
		allowed, err := c.may(ctx, namespace, permission)
		if err != nil {
			return nil, apiError("cannot ask what is permitted", err)
		}
		if !allowed {
			lacking = append(lacking, permission)
		}
	}
	return lacking, nil
}

// may spells the review by hand, which keeps the types of a third API group out of the binary.
func (c *Client) may(ctx context.Context, namespace string, p Permission) (bool, error) {
	resource, subresource, _ := strings.Cut(p.Resource, "/")
	question, _ := json.Marshal(map[string]any{ // strings always marshal
		"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview",
		"spec": map[string]any{"resourceAttributes": map[string]string{
			"namespace": namespace, "verb": p.Verb, "group": p.Group, "resource": resource, "subresource": subresource,
		}},
	})
	answer, err := c.api.Core.Post().AbsPath("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews").
		SetHeader("Content-Type", "application/json").SetHeader("Accept", "application/json").Body(question).Do(ctx).Raw()
	if err != nil {
		return false, err
	}
	var review struct{ Status struct{ Allowed bool } }
	err = json.Unmarshal(answer, &review)
	return review.Status.Allowed, err
}
