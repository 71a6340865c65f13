package main

import (
	"context"
	"errors"
	"time"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/karpenter/pkg/controllers/disruption"
	"sigs.k8s.io/karpenter/pkg/controllers/provisioning"
	"sigs.k8s.io/karpenter/pkg/controllers/state"
	podutils "sigs.k8s.io/karpenter/pkg/utils/pod"
)

// unchanged skips the 15-second wait and second simulation with which Karpenter checks that the cluster stood still.
type unchanged struct{}

func (unchanged) Validate(_ context.Context, command disruption.Command, _ time.Duration) (disruption.Command, error) {
	return command, nil
}

// decide is one turn of the disruption loop: the first method that has something to do.
func (w *world) decide(ctx context.Context) *disruption.Command {
	queue := disruption.NewQueue(w.api, silence{}, w.state, w.clock, w.provisioner)
	base := disruption.MakeConsolidation(w.clock, w.state, w.api, w.provisioner, w.cloud, silence{}, queue)
	trust := disruption.WithValidator(unchanged{})
	for _, method := range []disruption.Method{disruption.NewEmptiness(base, trust),
		disruption.NewMultiNodeConsolidation(base, trust), disruption.NewSingleNodeConsolidation(base, trust)} {
		candidates, totals := lo.Must2(disruption.GetCandidatesWithTotals(ctx, w.state, w.api, silence{}, w.clock, w.cloud,
			method.ShouldDisrupt, method.Class(), queue, w.cost))
		if len(candidates) == 0 {
			continue
		}
		if scored, ok := method.(disruption.NodePoolTotalsSetter); ok {
			scored.SetNodePoolTotals(totals)
		}
		budgets := lo.Must(disruption.BuildDisruptionBudgetMapping(ctx, w.state, w.clock, w.api, w.cloud, silence{}, method.Reason()))
		commands, err := method.ComputeCommands(ctx, budgets, candidates...)
		if errors.Is(err, provisioning.ErrNodePoolsNotFound) {
			return nil
		}
		for _, command := range lo.Must(commands, err) {
			if command.Decision() != disruption.NoOpDecision {
				command.Method = method
				return &command
			}
		}
	}
	return nil
}

func (w *world) bind(ctx context.Context, pod *corev1.Pod, node *corev1.Node) {
	pod.Spec.NodeName, pod.DeletionTimestamp, pod.Status = node.Name, nil, running()
	w.api.put(pod)
	w.provisionVolumes(ctx, pod, node)
	lo.Must0(w.state.UpdatePod(ctx, pod))
}

// apply starts the new nodes with their daemons, and binds each pod where Karpenter expected it to land.
func (w *world) apply(ctx context.Context, o outcome) (moves []record) {
	for _, node := range o.nodes {
		w.register(ctx, node, false)
		for _, daemon := range w.daemons {
			if pod := daemon.daemonPod(node, w.sidecars); pod != nil {
				w.api.admit(pod)
				w.complete(pod)
				w.bind(ctx, pod, node)
			}
		}
	}
	for _, pod := range w.queued(o) {
		node, exists := w.api.find("Node", client.ObjectKey{Name: o.placed[name(pod)]})
		// A Kruise daemon's pod is planned like any other, but its controller never moves it.
		if exists && (pod.Spec.NodeName == "" || lo.FromPtr(metav1.GetControllerOf(pod)).Kind != "DaemonSet") {
			moves = append(moves, record{"pod": name(pod), "from": pod.Spec.NodeName, "to": o.placed[name(pod)]})
			w.bind(ctx, pod.DeepCopy(), node.(*corev1.Node))
		}
	}
	return moves
}

// terminate removes a node and the pods left on it.
func (w *world) terminate(ctx context.Context, gone *state.StateNode) string {
	left := &corev1.PodList{}
	lo.Must0(w.api.List(ctx, left, client.MatchingFields{byNode: gone.Name()}))
	for _, pod := range left.Items {
		w.api.remove(&pod)
		w.state.DeletePod(client.ObjectKeyFromObject(&pod))
	}
	if gone.Node != nil {
		w.api.remove(gone.Node)
		w.state.DeleteNode(gone.Node.Name)
	}
	if gone.NodeClaim != nil {
		w.state.DeleteNodeClaim(gone.NodeClaim.Name)
		lo.Must0(w.cost.DeleteNodeClaim(ctx, client.ObjectKeyFromObject(gone.NodeClaim)))
	}
	return gone.Name()
}

// drain evicts what it can from a deleting node, and removes the node unless a protected pod or a budget holds it.
// It returns whether anything changed.
func (w *world) drain(ctx context.Context, node *state.StateNode) bool {
	evictable := lo.Must(node.CurrentlyReschedulablePods(ctx, w.api, w.clock, silence{}))
	for _, pod := range evictable {
		w.api.remove(pod)
		w.state.DeletePod(client.ObjectKeyFromObject(pod))
		if lo.FromPtr(metav1.GetControllerOf(pod)).Kind != "DaemonSet" {
			pod.Spec.NodeName, pod.DeletionTimestamp = "", nil
			w.complete(pod)
			w.api.put(pod)
		}
	}
	if lo.SomeBy(lo.Must(node.Pods(ctx, w.api)), podutils.IsReschedulable) {
		return len(evictable) > 0
	}
	w.terminate(ctx, node)
	return true
}

// settle provisions until a pass binds no pod and no drain gets further. It returns every node launched, and the last pass.
func (w *world) settle(ctx context.Context) (launched []*corev1.Node, last outcome) {
	for changed := true; changed; {
		last = w.provision(ctx)
		launched, changed = append(launched, last.nodes...), len(w.apply(ctx, last)) > 0
		for _, node := range w.state.DeepCopyNodes().Deleting() {
			changed = w.drain(ctx, node) || changed
		}
		w.refresh(ctx)
	}
	return launched, last
}

func (w *world) consolidate(ctx context.Context, maxActions int) record {
	cost := func() float64 { return lo.SumBy(all[*corev1.Node](w.api), w.cloud.price) }
	before, actions, warnings := cost(), []record{}, []string{}
	provisioned, last := w.settle(ctx)
	for maxActions == 0 || len(actions) < maxActions {
		var command *disruption.Command
		if w.timed(func() { command = w.decide(ctx) }); command == nil {
			break
		}
		o := w.launch(command.Results)
		if o.denied != nil {
			warnings = append(warnings, "stopped at a replacement that Karpenter would retry for ever: "+o.denied.Error())
			break
		}
		moves := lo.Filter(w.apply(ctx, o), func(move record, _ int) bool { return move["from"] != "" })
		remove := lo.Map(command.Candidates, func(gone *disruption.Candidate, _ int) string { return w.terminate(ctx, gone.StateNode) })
		actions = append(actions, record{"wave": len(actions) + 1, "reason": command.Reason(), "method": command.ConsolidationType(),
			"remove": remove, "launch": lo.Map(o.nodes, w.describe), "moves": moves})
		w.state.MarkUnconsolidated()
		var more []*corev1.Node
		more, last = w.settle(ctx)
		provisioned = append(provisioned, more...)
	}
	if maxActions > 0 && len(actions) == maxActions {
		warnings = append(warnings, "stopped at --max-actions")
	}
	_, unschedulable := w.report(last)
	return record{"hourlyCostBefore": before, "hourlyCostAfter": cost(), "actions": actions,
		"newNodes": lo.Map(provisioned, w.describe), "unschedulable": unschedulable, "warnings": warnings}
}
