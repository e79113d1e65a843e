package slurm

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"gsub/internal/input"
	"gsub/internal/proc"
	"gsub/scheduler"
	"gsub/scheduler/internal/directive"
)

// Accounting is the user's accounts and the limits on one job, where the cluster enforces them.
type Accounting struct {
	Accounts     []Limit // one for each of the user's associations
	QOS          []Limit
	PartitionQOS map[string]string
}

// Limit is what an account or a QOS allows one job in all. Zero is no limit.
type Limit struct {
	Name              string
	Rule              string // an account's default QOS, or a QOS's flags
	Time              time.Duration
	Nodes, CPUs, GPUs int
	Memory            int64 // MiB
}

var partitionQOS = regexp.MustCompile(`(?m)^PartitionName=(\S+).* QoS=(\S+)`)

// detectAccounting returns what it can: the database may be down, or closed to users.
func detectAccounting(ctx context.Context, run proc.Runner, cluster string, enforced bool) Accounting {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	list := func(args ...string) (limits []Limit) {
		out, _ := query(ctx, run, "", "sacctmgr", append([]string{"--noheader", "--parsable2", "show"}, args...)...)
		for _, line := range proc.Lines(out) {
			if f := strings.Split(line, "|"); len(f) >= 4 && enforced {
				limits = append(limits, readLimit(f))
			} else if len(f) >= 4 {
				limits = append(limits, Limit{Name: f[0]})
			}
		}
		return limits
	}
	a := Accounting{
		Accounts: list("associations", "user="+proc.User(), "cluster="+cluster, "format=Account,DefaultQOS,MaxWall,MaxTRES"),
		QOS:      list("qos", "format=Name,Flags,MaxWall,MaxTRES,MaxTRESPU"), PartitionQOS: map[string]string{},
	}
	out, _ := query(ctx, run, "", "scontrol", "--oneliner", "show", "partitions")
	for _, m := range partitionQOS.FindAllStringSubmatch(out, -1) {
		a.PartitionQOS[m[1]] = m[2]
	}
	return a
}

func readLimit(fields []string) Limit {
	most := map[string]string{}
	for item := range strings.SplitSeq(strings.Join(fields[3:], ","), ",") {
		name, value, _ := strings.Cut(item, "=")
		most[name] = cmp.Or(most[name], value)
	}
	return Limit{
		Name: fields[0], Rule: fields[1], Time: readTime(fields[2]), Memory: directive.ReadSize(most["mem"], "m"),
		Nodes: directive.Count(most["node"]), CPUs: directive.Count(most["cpu"]), GPUs: directive.Count(most["gres/gpu"]),
	}
}

func names(limits []Limit) string {
	var all []string
	for _, l := range limits {
		all = append(all, l.Name)
	}
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(all))), ", ")
}

// judge adds the limits that a request is over. Slurm accepts such a job, and holds it for ever.
func (a Accounting) judge(v *scheduler.Verdict, r scheduler.Request, qos string) {
	find := func(name string) Limit {
		if i := slices.IndexFunc(a.QOS, func(l Limit) bool { return l.Name == name }); i >= 0 {
			return a.QOS[i]
		}
		return Limit{}
	}
	var account Limit
	accounts := slices.DeleteFunc(slices.Clone(a.Accounts), func(l Limit) bool { return r.Account != "" && l.Name != r.Account })
	if len(accounts) == 1 { // of several, it is not known which one counts
		account, qos = accounts[0], cmp.Or(qos, accounts[0].Rule, "normal")
	}
	own, partition := find(qos), find(a.PartitionQOS[cmp.Or(v.Queue, r.Queue)])
	v.Waived = strings.Contains(own.Rule, "Partition") || qos != "" && own.Name == "" && len(a.Accounts) > 0
	own.Name, partition.Name, account.Name = "QOS "+own.Name, "the partition's QOS "+partition.Name, "account "+account.Name
	order := []Limit{partition, own, account} // the first that sets a limit counts
	if strings.Contains(own.Rule, "OverPartQOS") {
		order[0], order[1] = own, partition
	}
	nodes, count := int64(max(r.Nodes, 1)), func(n int64) string { return fmt.Sprint(n) }
	check := func(field string, asked int64, word func(int64) string, limit func(Limit) int64) {
		if i := slices.IndexFunc(order, func(l Limit) bool { return limit(l) > 0 }); i >= 0 && asked > limit(order[i]) {
			v.Refusals = append(v.Refusals, scheduler.RequestError{Field: field, Message: fmt.Sprintf(
				"%s: the job asks for %s in all, and %s allows %s; ask for less, or for another QOS or account", field, word(asked), order[i].Name, word(limit(order[i])))})
		}
	}
	check("time", int64(r.Time.Seconds()), input.TimeText, func(l Limit) int64 { return int64(l.Time.Seconds()) })
	check("nodes", nodes, count, func(l Limit) int64 { return int64(l.Nodes) })
	check("cpus", nodes*int64(r.CPUs), count, func(l Limit) int64 { return int64(l.CPUs) })
	check("gpus", nodes*int64(r.GPUs), count, func(l Limit) int64 { return int64(l.GPUs) })
	check("memory", nodes*r.Memory, input.SizeText, func(l Limit) int64 { return l.Memory })
}
