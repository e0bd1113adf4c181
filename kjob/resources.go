package kjob

import (
	"net/http"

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

func groupClient(config rest.Config, connection *http.Client, path string, group schema.GroupVersion) (*rest.RESTClient, error) {
	config.APIPath, config.GroupVersion = path, &group
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	return rest.RESTClientForConfigAndClient(&config, connection)
}

type pointerTo[T any] interface {
	*T
	runtime.Object
}

func resources[T, L any, PT interface {
	pointerTo[T]
	metav1.Object
}, PL pointerTo[L]](client rest.Interface, name, namespace string) *gentype.ClientWithList[PT, PL] {
	return gentype.NewClientWithList(name, client, parameters, namespace, func() PT { return new(T) }, func() PL { return new(L) }, gentype.PrefersProtobuf[PT]())
}

func (c *Client) jobs(namespace string) *gentype.ClientWithList[*batchv1.Job, *batchv1.JobList] {
	return resources[batchv1.Job, batchv1.JobList](c.batch, "jobs", namespace)
}

func (c *Client) pods(namespace string) *gentype.ClientWithList[*corev1.Pod, *corev1.PodList] {
	return resources[corev1.Pod, corev1.PodList](c.core, "pods", namespace)
}

func (c *Client) secrets(namespace string) *gentype.ClientWithList[*corev1.Secret, *corev1.SecretList] {
	return resources[corev1.Secret, corev1.SecretList](c.core, "secrets", namespace)
}

func (c *Client) events(namespace string) *gentype.ClientWithList[*corev1.Event, *corev1.EventList] {
	return resources[corev1.Event, corev1.EventList](c.core, "events", namespace)
}

func (c *Client) logRequest(namespace, pod string, options *corev1.PodLogOptions) *rest.Request {
	return c.core.Get().Namespace(namespace).Resource("pods").Name(pod).SubResource("log").VersionedParams(options, parameters)
}
