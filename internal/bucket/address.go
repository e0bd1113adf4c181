package bucket

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

const maxNameAndPrefix = 240

type address struct {
	name, prefix, region string
	endpoint             *url.URL
	lookup               minio.BucketLookupType
}

// parseAddress quotes nothing in its errors, as somebody may have put a key in the URL.
func parseAddress(text string) (a address, err error) {
	parsed, err := url.Parse(strings.TrimSpace(text))
	if err != nil || parsed.Scheme != "s3" || parsed.Fragment != "" {
		return a, errors.New("it must look like s3://bucket/prefix?endpoint=https://host:9000&region=name")
	}
	options, err := url.ParseQuery(parsed.RawQuery)
	a.name = parsed.Host
	a.prefix = strings.Trim(parsed.Path, "/")
	isPlainPrefix := a.prefix == "" || fs.ValidPath(a.prefix)
	switch {
	case parsed.User != nil:
		return a, errors.New("it takes no login; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	case s3utils.CheckValidBucketName(a.name) != nil || strings.Contains(a.name, ":"):
		return a, errors.New("after s3:// comes the bucket's name; give a server as ?endpoint=https://host:9000")
	case !isPlainPrefix || len(a.name+a.prefix) > maxNameAndPrefix:
		return a, fmt.Errorf("the prefix must be a plain path, of %d bytes at most with the bucket's name", maxNameAndPrefix)
	}
	take := func(name string) string {
		defer options.Del(name)
		return options.Get(name)
	}
	endpoint := take("endpoint")
	style := take("path-style")
	a.region = cmp.Or(take("region"), os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"))
	if err != nil || len(options) > 0 {
		return a, errors.New("its only options are endpoint, region and path-style, with & between them")
	}
	a.lookup, err = parsePathStyle(style)
	if err != nil {
		return a, err
	}
	endpoint = cmp.Or(endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com")
	a.endpoint, err = url.Parse(endpoint)
	if err != nil || !isBareServer(a.endpoint) {
		return a, errors.New("its endpoint must look like https://host:9000, with no login or path")
	}
	return a, nil
}

func parsePathStyle(style string) (minio.BucketLookupType, error) {
	if style == "" {
		return minio.BucketLookupAuto, nil
	}
	inPath, err := strconv.ParseBool(style)
	if err != nil {
		return minio.BucketLookupAuto, errors.New("path-style must be true or false")
	}
	if inPath {
		return minio.BucketLookupPath, nil
	}
	return minio.BucketLookupDNS, nil
}

// isBareServer reports whether a URL names an HTTP server, with no login or path.
func isBareServer(endpoint *url.URL) bool {
	isHTTP := endpoint.Scheme == "http" || endpoint.Scheme == "https"
	hasMore := endpoint.User != nil || strings.Trim(endpoint.Path, "/") != ""
	return isHTTP && endpoint.Host != "" && !hasMore
}
