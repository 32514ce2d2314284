package controllers

import (
	"context"
	"crypto/rand"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"hapax.dev/hapax/internal/label"
)

// secrets makes the installation's Secrets. It never overwrites one, and puts a deleted one back as it was.
type secrets struct {
	reader    client.Reader
	writer    client.Writer
	namespace string
	kept      []*secret
}

type secret struct {
	name, key string
	value     []byte
}

func newSecrets(mgr manager.Manager, options Options) *secrets {
	s := &secrets{reader: mgr.GetAPIReader(), writer: mgr.GetClient(), namespace: options.Namespace}
	keep := func(name, key string) {
		s.kept = append(s.kept, &secret{name: name, key: key, value: []byte(rand.Text())})
	}
	keep(options.TokenSecret, "key")
	if options.RedisSecret != "" {
		keep(options.RedisSecret, "password")
	}
	if options.SelfTestSecret != "" {
		keep(options.SelfTestSecret, "token")
	}
	return s
}

func (s *secrets) tokenKey() []byte { return s.kept[0].value }

func (s *secrets) ensure(ctx context.Context) error {
	for _, kept := range s.kept {
		if err := s.ensureOne(ctx, kept); err != nil {
			return fmt.Errorf("keep the Secret %s/%s: %w", s.namespace, kept.name, err)
		}
	}
	return nil
}

func (s *secrets) ensureOne(ctx context.Context, kept *secret) error {
	stored, name := &corev1.Secret{}, client.ObjectKey{Namespace: s.namespace, Name: kept.name}
	err := s.reader.Get(ctx, name, stored)
	if apierrors.IsNotFound(err) {
		err = s.writer.Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Namespace: s.namespace, Name: kept.name, Labels: map[string]string{label.ManagedBy: label.Operator, label.Role: label.Secret}},
			Data:       map[string][]byte{kept.key: kept.value},
		})
		if !apierrors.IsAlreadyExists(err) {
			return err
		}
		// Another replica of the operator was quicker.
		err = s.reader.Get(ctx, name, stored)
	}
	if err != nil {
		return err
	}
	if len(stored.Data[kept.key]) == 0 {
		return fmt.Errorf("it has no entry %q: add one, or delete the Secret to have it made", kept.key)
	}
	kept.value = stored.Data[kept.key]
	return nil
}
