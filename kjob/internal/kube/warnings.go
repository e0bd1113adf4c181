package kube

import "context"

type warningsKey struct{}

// CollectWarnings gives a context whose requests add the cluster's warnings to a list. They must not run at once.
func CollectWarnings(ctx context.Context, list *[]string) context.Context {
	return context.WithValue(ctx, warningsKey{}, list)
}

// warningCollector drops the warnings of any other request.
type warningCollector struct{}

func (warningCollector) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, text string) {
	if list, wanted := ctx.Value(warningsKey{}).(*[]string); wanted {
		*list = append(*list, text)
	}
}
