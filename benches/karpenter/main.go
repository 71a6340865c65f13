// Command karpenter-peer asks Karpenter's own scheduler and consolidation code for decisions on nodecast's inputs,
// and prints them in nodecast's JSON.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"time"

	"github.com/go-logr/logr"
	"github.com/samber/lo"
	"github.com/spf13/pflag"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/karpenter/pkg/operator/options"
)

type record = map[string]any

func main() {
	log.SetLogger(logr.Discard())
	if len(os.Args) == 2 && os.Args[1] == "batch" {
		batch()
		return
	}
	lo.Must0(json.NewEncoder(os.Stdout).Encode(answer(os.Args[1:], read)))
}

// batch answers each List on stdin with a line on stdout. A List's `args` are its command and flags.
func batch() {
	questions, answers := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for {
		var list json.RawMessage
		err := questions.Decode(&list)
		if errors.Is(err, io.EOF) {
			return
		}
		lo.Must0(err)
		var result record
		lo.TryCatchWithErrorValue(func() error {
			result = answer(append(decode[struct{ Args []string }](list).Args, "-"), func([]string) *input { return collect(list) })
			return nil
		}, func(cause any) { result = record{"error": fmt.Sprint(cause)} })
		lo.Must0(answers.Encode(result))
	}
}

func answer(args []string, load func(paths []string) *input) record {
	flags := pflag.NewFlagSet("karpenter", pflag.ExitOnError)
	now := flags.Time("now", time.Now(), []string{time.RFC3339}, "the clock")
	maxActions := flags.Int("max-actions", 0, "consolidate: stop after this many (0 is no limit)")
	flags.StringP("output", "o", "json", "always json")
	flags.Bool("timings", true, "always on")
	flags.String("planner", "stock", "always stock")

	settings, own := &options.Options{}, &options.FlagSet{FlagSet: flag.NewFlagSet("", flag.ExitOnError)}
	settings.AddFlags(own)
	lo.Must0(own.Set("cpu-requests", strconv.Itoa(1000*runtime.NumCPU())))
	for _, name := range []string{"feature-gates", "preference-policy", "min-values-policy", "cpu-requests"} {
		flags.AddGoFlag(own.Lookup(name))
	}
	lo.Must0(flags.Parse(args))
	lo.Must0(settings.Parse(own))
	command := flags.Arg(0)
	if flags.NArg() < 2 || (command != "plan" && command != "consolidate") {
		fmt.Fprint(os.Stderr, "usage: karpenter-peer plan|consolidate FILE...\n       karpenter-peer batch\n", flags.FlagUsages())
		os.Exit(2)
	}
	ctx := options.ToContext(context.Background(), settings)

	start := time.Now()
	w := newWorld(ctx, load(flags.Args()[1:]), *now)
	loaded := time.Since(start)
	var result record
	if command == "plan" {
		result = w.plan(ctx)
	} else {
		result = w.consolidate(ctx, *maxActions)
	}
	result["planner"] = "karpenter"
	result["timings"] = record{"loadSeconds": loaded.Seconds(), "solveSeconds": w.deciding.Seconds()}
	return result
}
