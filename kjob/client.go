package kjob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // kubectl accepts kubeconfigs that use it
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"

	"github.com/medusa-scheduler/medusa/kjob/internal/kube"
)

const pingTimeout = 10 * time.Second

// Config chooses a cluster as kubectl does. The zero value means $KUBECONFIG, then ~/.kube/config,
// then the service account of the pod that this process runs in.
type Config struct {
	Kubeconfig string
	Context    string
	// Namespace defaults to the context's, or to the pod's own.
	Namespace string
}

// Client runs Jobs on one cluster. It is safe for concurrent use, and holds nothing that needs closing.
type Client struct {
	api       *kube.API
	config    *rest.Config
	server    string
	namespace string
	timings   timings
}

// timings are the waits that tests shorten.
type timings struct {
	watch   time.Duration // a watch is renewed this often, so that a dead one is noticed
	recheck time.Duration // a follower reads its Job directly this often, whatever the watches say
	silence time.Duration // a log stream that says nothing for this long is reopened
	lastLog time.Duration // the end of a log is given up after this long
	settle  time.Duration // a missing Secret or account may be on its way for this long
	// nodeMargin allows for the time that a node takes to act, and for its clock.
	nodeMargin time.Duration
}

var defaultTimings = timings{
	watch:   30 * time.Second,
	recheck: 2 * time.Minute,
	silence: 30 * time.Second,
	lastLog: time.Minute,
	settle:  8 * time.Second,

	nodeMargin: time.Minute,
}

var silenceKlog = sync.OnceFunc(func() { klog.SetLogger(logr.Discard()) })

// Connect reads the configuration, and makes no request; see [Client.Ping].
// It turns off client-go's own logging (klog) for the whole process.
func Connect(config Config) (*Client, error) {
	silenceKlog()
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = config.Kubeconfig
	overrides := &clientcmd.ConfigOverrides{CurrentContext: config.Context}
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	restConfig, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, rejectf("no Kubernetes cluster is configured: set KUBECONFIG to a kubeconfig file, or create ~/.kube/config")
	}
	if err != nil {
		return nil, rejectf("cannot use the kubeconfig: %s", oneLine(err.Error()))
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, rejectf("cannot use the kubeconfig: %s", oneLine(err.Error()))
	}
	client, err := newClient(restConfig, cmp.Or(config.Namespace, namespace))
	if err != nil {
		return nil, rejectf("cannot use the kubeconfig: %s", oneLine(err.Error()))
	}
	return client, nil
}

func newClient(config *rest.Config, namespace string) (*Client, error) {
	// The default of 5 requests a second would slow a busy worker down.
	config.QPS = 100
	config.Burst = 200
	config.UserAgent = "kjob"
	api, err := kube.New(config, labelManaged)
	if err != nil {
		return nil, err
	}
	return &Client{api: api, config: config, server: config.Host, namespace: namespace, timings: defaultTimings}, nil
}

// Namespace is the namespace used where a call names none.
func (c *Client) Namespace() string { return c.namespace }

// Ping checks, within ten seconds, that the cluster answers and accepts the credentials.
func (c *Client) Ping(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	err := c.api.Core.Get().AbsPath("/version").MaxRetries(0).Do(ctx).Error()
	if urlErr, ok := errors.AsType[*url.Error](err); ok {
		err = urlErr.Err
	}
	switch {
	case err == nil, apierrors.IsForbidden(err):
		return nil
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the cluster at %s does not accept the credentials: log in again, or check the kubeconfig", c.server)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("cannot reach Kubernetes at %s: no answer in time", c.server)
	default:
		return fmt.Errorf("cannot reach Kubernetes at %s: %s", c.server, oneLine(err.Error()))
	}
}
