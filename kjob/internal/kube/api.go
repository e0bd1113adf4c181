// Package kube is kjob's way to the Kubernetes API: clients for the kinds of object that a Job needs, and
// watches that all followers in a namespace share.
package kube

import (
	"net/http"
	"sync"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/gentype"
	"k8s.io/client-go/rest"
)

// scheme has the two API groups that a Job needs. client-go's typed clients would link in all of them, which is
// a third of the program's size.
var (
	scheme = func() *runtime.Scheme {
		s := runtime.NewScheme()
		metav1.AddToGroupVersion(s, schema.GroupVersion{Version: "v1"})
		utilruntime.Must(corev1.AddToScheme(s))
		utilruntime.Must(batchv1.AddToScheme(s))
		return s
	}()
	parameters = runtime.NewParameterCodec(scheme)
)

// RequestTimeout bounds a request that is not a stream.
const RequestTimeout = 30 * time.Second

// API reaches one cluster. It is safe for concurrent use.
type API struct {
	// Core is the client of the core group, for the requests that have no method here.
	Core  *rest.RESTClient
	batch *rest.RESTClient
	// selector picks the Jobs and pods that are watched, by their labels.
	selector string

	mu      sync.Mutex
	watches map[string]*Watch
}

// New makes no request. Watches will show only the Jobs and pods that match the label selector.
func New(config *rest.Config, selector string) (*API, error) {
	connection, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	batch, err := groupClient(*config, connection, "/apis", batchv1.SchemeGroupVersion)
	if err != nil {
		return nil, err
	}
	core, err := groupClient(*config, connection, "/api", corev1.SchemeGroupVersion)
	if err != nil {
		return nil, err
	}
	return &API{Core: core, batch: batch, selector: selector, watches: map[string]*Watch{}}, nil
}

func groupClient(config rest.Config, connection *http.Client, path string, group schema.GroupVersion) (*rest.RESTClient, error) {
	config.APIPath = path
	config.WarningHandlerWithContext = warningCollector{}
	config.GroupVersion = &group
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	return rest.RESTClientForConfigAndClient(&config, connection)
}

type pointerTo[T any] interface {
	*T
	runtime.Object
}

type objectPointer[T any] interface {
	pointerTo[T]
	metav1.Object
}

// resources makes the client of one kind of object T, whose list type is L.
func resources[T, L any, PT objectPointer[T], PL pointerTo[L]](
	client rest.Interface, name, namespace string,
) *gentype.ClientWithList[PT, PL] {
	newObject := func() PT { return new(T) }
	newList := func() PL { return new(L) }
	return gentype.NewClientWithList(name, client, parameters, namespace, newObject, newList, gentype.PrefersProtobuf[PT]())
}

// Jobs gives the client of a namespace's Jobs.
func (a *API) Jobs(namespace string) *gentype.ClientWithList[*batchv1.Job, *batchv1.JobList] {
	return resources[batchv1.Job, batchv1.JobList](a.batch, "jobs", namespace)
}

// Pods gives the client of a namespace's pods.
func (a *API) Pods(namespace string) *gentype.ClientWithList[*corev1.Pod, *corev1.PodList] {
	return resources[corev1.Pod, corev1.PodList](a.Core, "pods", namespace)
}

// Secrets gives the client of a namespace's Secrets.
func (a *API) Secrets(namespace string) *gentype.ClientWithList[*corev1.Secret, *corev1.SecretList] {
	return resources[corev1.Secret, corev1.SecretList](a.Core, "secrets", namespace)
}

// Events gives the client of a namespace's events.
func (a *API) Events(namespace string) *gentype.ClientWithList[*corev1.Event, *corev1.EventList] {
	return resources[corev1.Event, corev1.EventList](a.Core, "events", namespace)
}

// LimitRanges gives the client of a namespace's LimitRanges.
func (a *API) LimitRanges(namespace string) *gentype.ClientWithList[*corev1.LimitRange, *corev1.LimitRangeList] {
	return resources[corev1.LimitRange, corev1.LimitRangeList](a.Core, "limitranges", namespace)
}

// LogRequest gives the request for a container's log.
func (a *API) LogRequest(namespace, pod string, options *corev1.PodLogOptions) *rest.Request {
	return a.Core.Get().Namespace(namespace).Resource("pods").Name(pod).SubResource("log").VersionedParams(options, parameters)
}
