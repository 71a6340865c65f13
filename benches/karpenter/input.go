package main

import (
	"encoding/json"
	"errors"
	"io"
	"log"
	"os"
	"slices"
	"strings"

	"github.com/samber/lo"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
)

// input is the files' objects. Karpenter sees only `objects`; the rest is for standing in for other controllers.
type input struct {
	objects   []client.Object
	types     []instanceType
	workloads []*workload
	daemons   []*workload
	sidecars  []*sidecarSet
	uncounted []*policyv1.PodDisruptionBudget // those among objects that came without a status
}

var namespaced = []string{"Pod", "PersistentVolumeClaim", "PodDisruptionBudget", "DaemonSet", "Deployment", "ReplicaSet", "StatefulSet", "CloneSet"}

func read(paths []string) *input {
	var documents []json.RawMessage
	for _, path := range paths {
		decoder := yaml.NewYAMLOrJSONDecoder(lo.Must(os.Open(path)), 4096)
		for {
			var raw json.RawMessage
			err := decoder.Decode(&raw)
			if errors.Is(err, io.EOF) {
				break
			}
			lo.Must0(err, path)
			if len(raw) > 0 {
				documents = append(documents, raw)
			}
		}
	}
	return collect(documents...)
}

func collect(documents ...json.RawMessage) *input {
	in := &input{}
	for _, raw := range documents {
		in.add(raw)
	}
	in.workloads, in.daemons, in.sidecars = latest(in.workloads), latest(in.daemons), latest(in.sidecars)
	if len(in.types) == 0 {
		log.Fatal("an InstanceCatalog must be among the inputs")
	}
	return in
}

// latest drops each object that a later one replaces.
func latest[T interface {
	metav1.Object
	schema.ObjectKind
}](objects []T) []T {
	slices.Reverse(objects)
	objects = lo.UniqBy(objects, func(o T) [3]any { return [3]any{o.GroupVersionKind().GroupKind(), o.GetNamespace(), o.GetName()} })
	slices.Reverse(objects)
	return objects
}

func (in *input) add(raw []byte) {
	head := decode[struct {
		metav1.TypeMeta
		Items         []json.RawMessage
		InstanceTypes []instanceType
	}](raw)
	kind := head.GroupVersionKind()
	switch kind.Kind {
	case "List":
		lo.ForEach(head.Items, func(item json.RawMessage, _ int) { in.add(item) })
	case "InstanceCatalog":
		in.types = head.InstanceTypes
	case "SidecarSet":
		in.sidecars = append(in.sidecars, decode[sidecarSet](raw))
	case "Deployment", "StatefulSet", "CloneSet":
		in.workloads = append(in.workloads, stored(decode[workload](raw), kind.Kind))
	case "DaemonSet":
		in.daemons = append(in.daemons, stored(decode[workload](raw), kind.Kind))
		if kind.Group == "apps" {
			in.objects = append(in.objects, stored(decode[appsv1.DaemonSet](raw), kind.Kind))
		}
	case "NodePool":
		pool := stored(decode[v1.NodePool](raw), kind.Kind)
		// Once decoded, an absent consolidateAfter looks like Never.
		if decode[struct{ Spec struct{ Disruption record } }](raw).Spec.Disruption["consolidateAfter"] == nil {
			pool.Spec.Disruption.ConsolidateAfter = v1.MustParseNillableDuration("0s")
		}
		in.objects = append(in.objects, pool)
	case "PodDisruptionBudget":
		budget := stored(decode[policyv1.PodDisruptionBudget](raw), kind.Kind)
		if in.objects = append(in.objects, budget); len(decode[struct{ Status record }](raw).Status) == 0 {
			in.uncounted = append(in.uncounted, budget)
		}
	case "Job", "CronJob", "LimitRange", "RuntimeClass", "UnitedDeployment", "WorkloadSpread", "BroadcastJob":
		log.Fatalf("%s is not supported: give the pods that it would produce", kind.Kind)
	case "NodeOverlay", "CapacityBuffer":
		log.Fatalf("%s is not supported", kind.Kind)
	default:
		if object, err := scheme.Scheme.New(kind); err == nil {
			lo.Must0(json.Unmarshal(raw, object))
			in.objects = append(in.objects, stored(object.(client.Object), kind.Kind))
		}
	}
}

func decode[T any](raw []byte) *T {
	value := new(T)
	lo.Must0(json.Unmarshal(raw, value))
	return value
}

// stored fills in the namespace and the UID.
func stored[T metav1.Object](object T, kind string) T {
	if object.GetNamespace() == "" && lo.Contains(namespaced, kind) {
		object.SetNamespace(corev1.NamespaceDefault)
	}
	if object.GetUID() == "" {
		object.SetUID(types.UID(strings.Join([]string{kind, object.GetNamespace(), object.GetName()}, "/")))
	}
	return object
}
