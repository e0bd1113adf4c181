// Package bucket keeps objects in S3, or in any store that speaks its protocol.
package bucket

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// S3 is a prefix within a bucket.
type S3 struct {
	client       minio.Core
	name, prefix string
}

// Open reads s3://NAME/PREFIX?endpoint=URL&region=NAME&path-style=BOOL. It contacts nobody.
func Open(text string) (*S3, error) {
	address, err := parseAddress(text)
	if err != nil {
		return nil, err
	}
	client, err := minio.NewCore(address.endpoint.Host, &minio.Options{
		Creds: credentials.NewChainCredentials(credentialSources()), Secure: address.endpoint.Scheme == "https",
		Region: address.region, BucketLookup: address.lookup, MaxRetries: 2,
	})
	if err != nil {
		return nil, err
	}
	client.SetS3EnableDualstack(false) // as AWS's own tools have it; a VPC's endpoint may not serve those names
	return &S3{client: *client, name: address.name, prefix: address.prefix}, nil
}

// credentialSources honours AWS_EC2_METADATA_DISABLED, which the library does not know. Its one source of roles asks
// the machine's metadata service only when none of these variables names another place.
func credentialSources() []credentials.Provider {
	sources := []credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}
	elsewhere := os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE") +
		os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") +
		os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI")
	if elsewhere != "" || !strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true") {
		// The library asks under a lock, and without the request's deadline.
		sources = append(sources, &credentials.IAM{Client: &http.Client{Timeout: 3 * time.Second}})
	}
	return sources
}

// String leaves out the endpoint, which may differ from one process to another.
func (b *S3) String() string { return "s3://" + path.Join(b.name, b.prefix) }

// Put sends an object in one plain request, which every such store accepts, with a checksum.
func (b *S3) Put(ctx context.Context, key string, content []byte) error {
	_, err := b.client.Client.PutObject(ctx, b.name, path.Join(b.prefix, key), bytes.NewReader(content), int64(len(content)),
		minio.PutObjectOptions{SendContentMd5: true, DisableContentSha256: true, DisableMultipart: true})
	return err
}

// Get fails with fs.ErrNotExist if the bucket is there and the object is not, and with fs.ErrPermission if it is refused.
func (b *S3) Get(ctx context.Context, key string) ([]byte, error) {
	body, _, _, err := b.client.GetObject(ctx, b.name, path.Join(b.prefix, key), minio.GetObjectOptions{})
	switch minio.ToErrorResponse(err).Code {
	case minio.NoSuchKey:
		return nil, fmt.Errorf("%s: %w", key, fs.ErrNotExist)
	case minio.AccessDenied:
		return nil, fmt.Errorf("%s: %w: %w", key, fs.ErrPermission, err)
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	return io.ReadAll(body)
}

// Delete succeeds for an object that is gone already.
func (b *S3) Delete(ctx context.Context, key string) error {
	err := b.client.RemoveObject(ctx, b.name, path.Join(b.prefix, key), minio.RemoveObjectOptions{})
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey { // S3 itself never reports this, but other stores do.
		return nil
	}
	return err
}
