package sif

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/docker/cli/cli/config"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// connection is the way to one repository.
type connection struct {
	ref       name.Reference
	auth      authn.Authenticator
	transport http.RoundTripper
}

// setting reads a variable under either runtime's prefix.
func (c Client) setting(name string) string {
	return cmp.Or(c.Getenv("APPTAINER_"+name), c.Getenv("SINGULARITY_"+name))
}

func (c Client) connect(s Source) (connection, error) {
	var options []name.Option
	if v := strings.ToLower(cmp.Or(c.setting("NO_HTTPS"), c.setting("NOHTTPS"))); v != "" && v != "0" && v != "false" {
		options = append(options, name.Insecure)
	}
	ref, err := name.ParseReference(s.Ref, options...)
	if err != nil {
		return connection{}, refuse(err.Error())
	}
	base := remote.DefaultTransport.(*http.Transport).Clone()
	base.ResponseHeaderTimeout = 2 * time.Minute
	base.TLSClientConfig = &tls.Config{RootCAs: c.authorities(ref.Context().RegistryStr())}
	auth, err := c.credentials(ref.Context())
	return connection{ref, auth, base}, err
}

// authorities adds a registry's private certificate authority, from where Docker and Podman keep it.
func (c Client) authorities(host string) *x509.CertPool {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	home := c.Getenv("HOME")
	for _, dir := range []string{home + "/.docker", home + "/.config/docker", home + "/.config/containers", "/etc/docker", "/etc/containers"} {
		dir = filepath.Join(dir, "certs.d", host)
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if text, err := os.ReadFile(filepath.Join(dir, entry.Name())); err == nil && strings.HasSuffix(entry.Name(), ".crt") {
				pool.AppendCertsFromPEM(text)
			}
		}
	}
	return pool
}

// credentials looks where Apptainer does, in its order.
func (c Client) credentials(repository name.Repository) (authn.Authenticator, error) {
	if password := c.setting("DOCKER_PASSWORD"); password != "" {
		return &authn.Basic{Username: c.setting("DOCKER_USERNAME"), Password: password}, nil
	}
	home := c.Getenv("HOME")
	for _, path := range []string{c.setting("AUTH_FILE"), home + "/.apptainer/docker-config.json", home + "/.singularity/docker-config.json"} {
		text, err := os.ReadFile(path)
		if err != nil {
			continue
		}
		file, err := config.LoadFromReader(strings.NewReader(string(text)))
		if err != nil {
			return nil, &Error{path, "this is not a credential file; log in again, or remove it"}
		}
		host := repository.RegistryStr()
		for _, key := range []string{host, strings.Replace(host, name.DefaultRegistry, authn.DefaultAuthKey, 1), strings.TrimPrefix(host, "index.")} {
			if found, _ := file.GetAuthConfig(key); found.Password+found.IdentityToken != "" {
				return authn.FromConfig(authn.AuthConfig{Username: found.Username, Password: found.Password, IdentityToken: found.IdentityToken}), nil
			}
		}
	}
	return authn.DefaultKeychain.Resolve(repository)
}

func transient(status int) bool {
	return status == http.StatusTooManyRequests || status == http.StatusRequestTimeout || status >= http.StatusInternalServerError
}

func (n connection) options(ctx context.Context) []remote.Option {
	return []remote.Option{
		remote.WithContext(ctx), remote.WithAuth(n.auth), remote.WithTransport(n.transport), remote.WithUserAgent("gsub"),
		remote.WithRetryStatusCodes(), // retry does it, and says so
	}
}

// attempts is how often a request is tried without getting any further.
const attempts = 4

// retry calls try until it works, fails for good, or stops making progress.
func (c Client) retry(ctx context.Context, try func() (progress bool, err error)) error {
	for failures := 0; ; {
		progress, err := try()
		if failures++; progress {
			failures = 1
		}
		var reply *transport.Error
		var disk *os.PathError
		final := errors.As(err, &reply) && !transient(reply.StatusCode) || errors.As(err, new(*Error)) || errors.As(err, &disk) || untrusted(err)
		if err == nil || final || failures == attempts || ctx.Err() != nil {
			return cmp.Or(ctx.Err(), err)
		}
		c.Say(fmt.Sprintf("trying again: %.200s", strings.Join(strings.Fields(err.Error()), " ")))
		select {
		case <-ctx.Done():
		case <-time.After(time.Second << failures / 2):
		}
	}
}

func untrusted(err error) bool { return err != nil && strings.Contains(err.Error(), "x509:") }

// explain adds the fix to a registry's refusal.
func (n connection) explain(s Source, err error) error {
	host := n.ref.Context().RegistryStr()
	var reply *transport.Error
	switch isReply := errors.As(err, &reply); {
	case err == nil, errors.As(err, new(*Error)), errors.Is(err, context.Canceled):
		return err
	case isReply && (reply.StatusCode == http.StatusUnauthorized || reply.StatusCode == http.StatusForbidden):
		return fmt.Errorf("%s refuses %s (%d); check the name, and give credentials in ~/.docker/config.json or in APPTAINER_DOCKER_USERNAME and APPTAINER_DOCKER_PASSWORD",
			host, s, reply.StatusCode)
	case isReply && reply.StatusCode == http.StatusNotFound:
		return refuse(fmt.Sprintf("%s does not have %s; check the name and the tag", host, s))
	case isReply && reply.StatusCode == http.StatusTooManyRequests:
		return fmt.Errorf("%s limits how much may be pulled (429); log in or try later, and the pull goes on from where it was", host)
	case untrusted(err):
		return fmt.Errorf("the certificate of %s is not trusted; save its authority's as ~/.docker/certs.d/%[1]s/ca.crt (%w)", host, err)
	}
	return fmt.Errorf("%s: %w", s, err)
}

func (c Client) openRemote(ctx context.Context, s Source, arch string) (opened, error) {
	n, err := c.connect(s)
	if err != nil {
		return opened{}, err
	}
	var o opened
	err = c.retry(ctx, func() (bool, error) {
		var err error
		o, err = c.describeRemote(ctx, n, s, arch)
		return false, err
	})
	return o, n.explain(s, err)
}

func (c Client) describeRemote(ctx context.Context, n connection, s Source, arch string) (opened, error) {
	found, err := remote.Get(n.ref, n.options(ctx)...)
	if err != nil {
		return opened{}, err
	}
	image, digest, err := pick(s, found, arch)
	if err != nil {
		return opened{}, err
	}
	manifest, err := image.Manifest()
	if err != nil {
		return opened{}, err
	} else if manifest.Config.MediaType == orasConfig {
		return opened{}, refuse(fmt.Sprintf("%s is a SIF; write %s%s", s, ORAS, s.Ref))
	}
	o, err := describe(s, image, digest, arch)
	o.layers = func(ctx context.Context) ([]layer, error) {
		paths, err := c.download(ctx, n, manifest.Layers)
		var layers []layer
		for _, path := range paths {
			layers = append(layers, fileLayer(path))
		}
		return layers, n.explain(s, err)
	}
	return o, err
}

func pick(s Source, found *remote.Descriptor, arch string) (v1.Image, v1.Hash, error) {
	if !found.MediaType.IsIndex() {
		image, err := found.Image()
		return image, found.Digest, err
	}
	index, err := found.ImageIndex()
	if err != nil {
		return nil, v1.Hash{}, err
	}
	manifest, err := index.IndexManifest()
	if err != nil {
		return nil, v1.Hash{}, err
	}
	return choose(s, index, manifest.Manifests, arch)
}
