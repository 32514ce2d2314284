package snapshot

import (
	"context"
	"log/slog"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"hapax.dev/hapax/internal/label"
	"hapax.dev/hapax/internal/policy"
)

// Watcher keeps a registry in step with the snapshots. Whatever goes wrong, the last good ones stay in force.
type Watcher struct {
	registry *policy.Registry
	log      *slog.Logger
	informer cache.Controller

	mu         sync.Mutex
	receipts   map[string][]string // by namespace
	unreadable sets.Set[string]    // names of ConfigMaps
	synced     bool
}

// NewWatcher watches the snapshots in the operator's namespace, once it is run.
func NewWatcher(config *rest.Config, namespace string, registry *policy.Registry, log *slog.Logger) (*Watcher, error) {
	client, err := corev1client.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	w := &Watcher{registry: registry, log: log, receipts: map[string][]string{}, unreadable: sets.New[string]()}
	_, w.informer = cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewFilteredListWatchFromClient(client.RESTClient(), "configmaps", namespace, func(options *metav1.ListOptions) {
			options.LabelSelector = label.Role + "=" + label.Snapshot
		}),
		ObjectType: &corev1.ConfigMap{},
		Handler: cache.ResourceEventHandlerFuncs{
			AddFunc:    w.load,
			UpdateFunc: func(_, object any) { w.load(object) },
			DeleteFunc: w.forget,
		},
	})
	return w, nil
}

// Run watches until ctx ends, and outlasts any outage of the API server.
func (w *Watcher) Run(ctx context.Context) { w.informer.RunWithContext(ctx) }

// Synced turns true for good once every snapshot has been loaded. A replica that starts and cannot read one thus
// holds up its rollout, rather than refusing a namespace's traffic.
func (w *Watcher) Synced() bool {
	listed := w.informer.HasSynced()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.synced = w.synced || listed && w.unreadable.Len() == 0
	return w.synced
}

func (w *Watcher) load(object any) {
	source := object.(*corev1.ConfigMap)
	loaded, err := Decode(source)

	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.unreadable.Insert(source.Name)
		w.log.Error("cannot read a snapshot; the last good one, if any, stays in force", "configmap", source.Name, "error", err)
		return
	}
	w.unreadable.Delete(source.Name)

	var targets []policy.Target
	var receipts []string
	for _, target := range loaded.Targets {
		targets = append(targets, policy.Target{ID: target.ID, TokenDigest: target.TokenDigest, Router: target.Router()})
		receipts = append(receipts, target.Receipts()...)
	}
	w.registry.Replace(loaded.Namespace, targets)
	w.receipts[loaded.Namespace] = receipts
	if len(receipts) == 0 {
		delete(w.receipts, loaded.Namespace)
	}
	w.log.Info("loaded a snapshot", "namespace", loaded.Namespace, "targets", len(targets))
}

// forget leaves the registry alone. The operator empties a snapshot before it deletes it, so one that goes with its
// targets in it was deleted by mistake, and their filters are still attached.
func (w *Watcher) forget(object any) {
	name, err := cache.DeletionHandlingObjectToName(object)
	if err != nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.unreadable.Delete(name.Name)
}
