package snapshot

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"hapax.dev/hapax/internal/label"
)

const (
	formatVersion = 1
	namePrefix    = "hapax-snapshot-"
	dataKey       = "snapshot.json.gz"

	maxPacked   = corev1.MaxSecretSize // which holds for ConfigMaps too
	maxUnpacked = 32 << 20
	// headroom is kept free when a policy is accepted, as targets come and go without asking.
	headroom = 64 << 10
)

// ErrTooLarge says that a snapshot does not fit in a ConfigMap.
var ErrTooLarge = errors.New("the policies of one namespace may take at most 1 MiB compressed and 32 MiB uncompressed")

// document is the stored form. Each policy stands in it once, and is named by its index.
type document struct {
	Version   int                `json:"version"`
	Namespace string             `json:"namespace"`
	Policies  []*Policy          `json:"policies,omitempty"`
	Accepted  []int              `json:"accepted,omitempty"`
	Targets   []storedTarget     `json:"targets,omitempty"`
	Ports     map[string][]int32 `json:"ports,omitempty"`
}

type storedTarget struct {
	ID          string          `json:"id"`
	TokenDigest []byte          `json:"tokenDigest"`
	Members     []storedMember  `json:"members"`
	LongestRun  metav1.Duration `json:"longestRun"`
	Expires     time.Time       `json:"expires,omitzero"`
}

type storedMember struct {
	Policy  int      `json:"policy"`
	Without []string `json:"without,omitempty"`
}

// ConfigMapName names the ConfigMap that holds the snapshot of a namespace.
func ConfigMapName(namespace string) string { return namePrefix + namespace }

// Encode returns the ConfigMap that holds s, for the operator's namespace home.
func Encode(s *Snapshot, home string) (*corev1.ConfigMap, error) {
	text, err := json.Marshal(newDocument(s))
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err = writer.Write(text)
	if err := errors.Join(err, writer.Close()); err != nil {
		return nil, err
	}
	if packed.Len() > maxPacked || len(text) > maxUnpacked {
		return nil, ErrTooLarge
	}
	return &corev1.ConfigMap{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: ConfigMapName(s.Namespace), Labels: label.For(label.Snapshot, s.Namespace)},
		BinaryData: map[string][]byte{dataKey: packed.Bytes()},
	}, nil
}

// Crowded reports whether an encoded snapshot is too near its limit to have taken in another policy.
func Crowded(encoded *corev1.ConfigMap) bool {
	return len(encoded.BinaryData[dataKey]) > maxPacked-headroom
}

func newDocument(s *Snapshot) *document {
	doc := &document{Version: formatVersion, Namespace: s.Namespace, Ports: s.Ports}
	indexes := map[*Policy]int{}
	indexOf := func(policy *Policy) int {
		if _, known := indexes[policy]; !known {
			indexes[policy] = len(doc.Policies)
			doc.Policies = append(doc.Policies, policy)
		}
		return indexes[policy]
	}
	for _, policy := range s.Accepted {
		doc.Accepted = append(doc.Accepted, indexOf(policy))
	}
	for _, target := range s.Targets {
		stored := storedTarget{ID: target.ID, TokenDigest: target.TokenDigest[:], LongestRun: metav1.Duration{Duration: target.LongestRun}, Expires: target.Expires}
		for _, member := range target.Members {
			stored.Members = append(stored.Members, storedMember{Policy: indexOf(member.Policy), Without: member.Without})
		}
		doc.Targets = append(doc.Targets, stored)
	}
	return doc
}

// Decode reads a snapshot and compiles its policies.
func Decode(source *corev1.ConfigMap) (*Snapshot, error) {
	reader, err := gzip.NewReader(bytes.NewReader(source.BinaryData[dataKey]))
	if err != nil {
		return nil, fmt.Errorf("unpack %s: %w", dataKey, err)
	}
	text, err := io.ReadAll(io.LimitReader(reader, maxUnpacked))
	if err != nil {
		return nil, fmt.Errorf("unpack %s: %w", dataKey, err)
	}

	// A field from a later release may be a rule, and ignoring it would be a silent bypass.
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	var doc document
	err = decoder.Decode(&doc)
	switch {
	case doc.Version > formatVersion:
		return nil, fmt.Errorf("format %d is newer than this release, which reads format %d", doc.Version, formatVersion)
	case err != nil:
		return nil, fmt.Errorf("read %s: %w", dataKey, err)
	case doc.Version != formatVersion:
		return nil, errors.New("the format's version is missing")
	case source.Name != ConfigMapName(doc.Namespace):
		return nil, fmt.Errorf("it is a copy of %q", ConfigMapName(doc.Namespace))
	}
	return doc.snapshot()
}

func (doc *document) snapshot() (*Snapshot, error) {
	s := &Snapshot{Namespace: doc.Namespace, Ports: doc.Ports}
	for _, index := range doc.Accepted {
		policy, err := doc.policy(index)
		if err != nil {
			return nil, err
		}
		s.Accepted = append(s.Accepted, policy)
	}
	for _, stored := range doc.Targets {
		if len(stored.TokenDigest) != sha256.Size {
			return nil, fmt.Errorf("target %q has no token digest", stored.ID)
		}
		target := Target{ID: stored.ID, TokenDigest: [sha256.Size]byte(stored.TokenDigest), LongestRun: stored.LongestRun.Duration, Expires: stored.Expires}
		for _, member := range stored.Members {
			policy, err := doc.policy(member.Policy)
			if err != nil {
				return nil, err
			}
			target.Members = append(target.Members, Member{Policy: policy, Without: member.Without})
		}
		s.Targets = append(s.Targets, target)
	}
	return s, nil
}

func (doc *document) policy(index int) (*Policy, error) {
	if index < 0 || index >= len(doc.Policies) || doc.Policies[index] == nil {
		return nil, fmt.Errorf("policy %d is missing", index)
	}
	policy := doc.Policies[index]
	if policy.Compiled == nil {
		if err := policy.compile(doc.Namespace); err != nil {
			return nil, fmt.Errorf("policy %q: %w", policy.Name, err)
		}
	}
	return policy, nil
}
