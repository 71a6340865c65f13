package main

import (
	"cmp"
	"context"
	"log"
	"slices"
	"strings"

	"github.com/awslabs/operatorpkg/status"
	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	v1 "sigs.k8s.io/karpenter/pkg/apis/v1"
	"sigs.k8s.io/karpenter/pkg/cloudprovider"
	"sigs.k8s.io/karpenter/pkg/scheduling"
)

// instanceType is an entry of an InstanceCatalog.
type instanceType struct {
	Name               string
	Labels             map[string]string
	Capacity, Reserved corev1.ResourceList
	VolumeLimits       map[string]int32
	Offerings          []struct {
		Zone, CapacityType string
		Price              float64
		Available          *bool
	}
}

func (t instanceType) labels() map[string]string {
	return lo.Assign(map[string]string{corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64", corev1.LabelInstanceTypeStable: t.Name}, t.Labels)
}

// EC2NodeClass is only a name: it marks the NodePools as this provider's.
type EC2NodeClass struct{ v1.NodePool }

type provider struct {
	cloudprovider.CloudProvider
	catalog map[string]instanceType
	types   cloudprovider.InstanceTypes
}

// coreLabels are the well-known labels before any catalog adds its own.
var coreLabels = v1.WellKnownLabels.Clone()

func newProvider(catalog []instanceType) *provider {
	scheme.Scheme.AddKnownTypes(schema.GroupVersion{Group: "karpenter.k8s.aws", Version: "v1"}, &EC2NodeClass{})
	p := &provider{catalog: lo.KeyBy(catalog, func(t instanceType) string { return t.Name })}
	keys := lo.Uniq(lo.FlatMap(catalog, func(t instanceType, _ int) []string { return lo.Keys(t.Labels) }))
	v1.WellKnownLabels = coreLabels.Clone().Insert(keys...)
	v1.NormalizedLabels["topology.ebs.csi.aws.com/zone"] = corev1.LabelTopologyZone
	for _, t := range catalog {
		it := &cloudprovider.InstanceType{Name: t.Name, Capacity: t.Capacity, Requirements: scheduling.NewLabelRequirements(t.labels()),
			Overhead: &cloudprovider.InstanceTypeOverhead{KubeReserved: t.Reserved}}
		for _, key := range lo.Without(keys, lo.Keys(t.labels())...) {
			it.Requirements.Add(scheduling.NewRequirement(key, corev1.NodeSelectorOpDoesNotExist))
		}
		var zones, capacityTypes []string
		for _, o := range t.Offerings {
			if o.CapacityType == v1.CapacityTypeReserved {
				log.Fatalf("%s: reserved offerings are not supported", t.Name)
			}
			where := scheduling.NewLabelRequirements(map[string]string{corev1.LabelTopologyZone: o.Zone, v1.CapacityTypeLabelKey: o.CapacityType})
			it.Offerings = append(it.Offerings, &cloudprovider.Offering{Requirements: where, Price: o.Price, Available: lo.FromPtrOr(o.Available, true)})
			zones, capacityTypes = append(zones, o.Zone), append(capacityTypes, o.CapacityType)
		}
		it.Requirements.Add(scheduling.NewRequirement(corev1.LabelTopologyZone, corev1.NodeSelectorOpIn, zones...),
			scheduling.NewRequirement(v1.CapacityTypeLabelKey, corev1.NodeSelectorOpIn, capacityTypes...))
		p.types = append(p.types, it)
	}
	return p
}

func (p *provider) GetInstanceTypes(context.Context, *v1.NodePool) ([]*cloudprovider.InstanceType, error) {
	return slices.Clone(p.types), nil
}

func (p *provider) GetSupportedNodeClasses() []status.Object { return []status.Object{&EC2NodeClass{}} }

func (p *provider) price(node *corev1.Node) float64 {
	for _, o := range p.catalog[node.Labels[corev1.LabelInstanceTypeStable]].Offerings {
		if o.Zone == node.Labels[corev1.LabelTopologyZone] && o.CapacityType == node.Labels[v1.CapacityTypeLabelKey] {
			return o.Price
		}
	}
	return 0
}

type choice struct {
	*cloudprovider.InstanceType
	offering *cloudprovider.Offering
}

var accelerators = []corev1.ResourceName{"nvidia.com/gpu", "amd.com/gpu", "aws.amazon.com/neuron", "aws.amazon.com/neuroncore", "habana.ai/gaudi"}

func exotic(it *cloudprovider.InstanceType, _ int) bool {
	return lo.SomeBy(it.Requirements.Get("karpenter.k8s.aws/instance-size").Values(), func(size string) bool { return strings.Contains(size, "metal") }) ||
		lo.SomeBy(accelerators, func(name corev1.ResourceName) bool { return it.Capacity.Name(name, "").Sign() > 0 })
}

// choose stands in for the AWS provider and EC2 Fleet: an exotic type only as a last resort, then the lowest price, then
// spot, then the first name and zone. With minValues, exotic types stay and any spot offering beats on-demand.
func choose(options cloudprovider.InstanceTypes, requirements scheduling.Requirements) choice {
	flexible := requirements.HasMinValues()
	if plain := lo.Reject(options.Compatible(requirements), exotic); len(plain) > 0 && !flexible {
		options = plain
	}
	var choices []choice
	for _, it := range options {
		for _, o := range it.Offerings.Available().Compatible(requirements) {
			choices = append(choices, choice{it, o})
		}
	}
	rank := func(c choice) int { return lo.Ternary(c.offering.CapacityType() == v1.CapacityTypeSpot, 0, 1) }
	return slices.MinFunc(choices, func(a, b choice) int {
		return cmp.Or(lo.Ternary(flexible, rank(a)-rank(b), 0), cmp.Compare(a.offering.Price, b.offering.Price), rank(a)-rank(b),
			cmp.Compare(a.Name, b.Name), cmp.Compare(a.offering.Zone(), b.offering.Zone()))
	})
}
