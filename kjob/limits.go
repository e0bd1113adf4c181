package kjob

import (
	"context"
	"math"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// containerLimits are the rules of a namespace's LimitRanges for each container. They shape the amounts that kjob
// chooses by itself, and never those that the caller gave.
type containerLimits []corev1.LimitRangeItem

// limitsFor gives none if the Spec leaves kjob no amount to choose, or if LimitRanges may not be read.
func (c *Client) limitsFor(ctx context.Context, spec Spec, namespace string) (limits containerLimits, err error) {
	if spec.ResultFile == "" && spec.Setup == nil && spec.DefaultRequests == (Requests{}) {
		return nil, nil
	}
	ranges, err := c.api.LimitRanges(namespace).List(ctx, metav1.ListOptions{})
	if apierrors.IsForbidden(err) {
		return nil, nil
	}
	if err != nil {
		return nil, apiError("cannot read the namespace's LimitRanges", err)
	}
	for _, each := range ranges.Items {
		for _, item := range each.Spec.Limits {
			if item.Type == corev1.LimitTypeContainer {
				limits = append(limits, item)
			}
		}
	}
	return limits, nil
}

// giveRequest says whether the namespace gives a request to a container that has none. Kubernetes derives such a
// default from a default limit, a maximum or a minimum.
func (l containerLimits) giveRequest(name corev1.ResourceName) bool {
	for _, item := range l {
		if _, found := item.DefaultRequest[name]; found {
			return true
		}
	}
	return false
}

// fit moves each amount that has both a request and a limit to the nearest that the rules allow.
func (l containerLimits) fit(wanted corev1.ResourceRequirements) corev1.ResourceRequirements {
	for name, limit := range wanted.Limits {
		request, found := wanted.Requests[name]
		if !found {
			request = limit
		}
		for _, item := range l {
			request = within(request, item, name)
			limit = within(limit, item, name)
		}
		for _, item := range l {
			if ratio, capped := item.MaxLimitRequestRatio[name]; capped {
				least := math.Ceil(float64(limit.MilliValue()) / ratio.AsApproximateFloat64())
				request = larger(request, roundedUp(int64(least), name, limit))
			}
		}
		wanted.Limits[name] = limit
		if found {
			wanted.Requests[name] = request
		}
	}
	return wanted
}

func within(amount resource.Quantity, item corev1.LimitRangeItem, name corev1.ResourceName) resource.Quantity {
	if most, found := item.Max[name]; found && amount.Cmp(most) > 0 {
		return most
	}
	return larger(amount, item.Min[name])
}

func larger(a, b resource.Quantity) resource.Quantity {
	if a.Cmp(b) < 0 {
		return b
	}
	return a
}

// roundedUp gives so many thousandths, or whole bytes of memory, written like another amount.
func roundedUp(thousandths int64, name corev1.ResourceName, like resource.Quantity) resource.Quantity {
	amount := resource.NewMilliQuantity(thousandths, like.Format)
	if name == corev1.ResourceMemory {
		amount.RoundUp(0)
	}
	return *amount
}

// addDefaultRequests gives the Spec's DefaultRequests to each container that would have none.
func (b *podBuilder) addDefaultRequests() error {
	defaults := map[corev1.ResourceName]string{corev1.ResourceCPU: b.spec.DefaultRequests.CPU, corev1.ResourceMemory: b.spec.DefaultRequests.Memory}
	for name, text := range defaults {
		if text == "" {
			continue
		}
		amount, err := parseAmount(name, text)
		if err != nil {
			return err
		}
		if b.limits.giveRequest(name) || b.pod.Resources != nil {
			continue
		}
		for _, container := range b.containers() {
			resources := &container.Resources
			_, requested := resources.Requests[name]
			_, limited := resources.Limits[name]
			if !requested && !limited {
				resources.Requests = withAmount(resources.Requests, name, amount)
			}
		}
	}
	return nil
}

func withAmount(list corev1.ResourceList, name corev1.ResourceName, amount resource.Quantity) corev1.ResourceList {
	if list == nil {
		list = corev1.ResourceList{}
	}
	list[name] = amount
	return list
}
