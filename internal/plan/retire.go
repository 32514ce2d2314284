package plan

import (
	"time"

	"hapax.dev/hapax/internal/snapshot"
)

// publishedTargets lists the targets in force, and then the former ones that Envoy may still call for.
func (p *planner) publishedTargets() []snapshot.Target {
	longestBefore := map[string]time.Duration{}
	for _, previous := range p.Previous.Targets {
		longestBefore[previous.ID] = previous.LongestRun
	}

	var published []snapshot.Target
	for _, target := range p.targets {
		target.LongestRun = max(longestRun(target.Members), longestBefore[target.ID])
		published = append(published, target.Target)
	}
	for _, previous := range p.Previous.Targets {
		if p.known(previous.ID) != nil {
			continue
		}
		switch {
		case p.Attached.Has(previous.ID):
			previous.Expires = time.Time{}
		case previous.Expires.IsZero():
			previous.Expires = p.Now.Add(p.Install.Drain + previous.LongestRun).UTC()
		case !p.Now.Before(previous.Expires):
			continue
		}
		published = append(published, previous)
	}
	return published
}

func longestRun(members []snapshot.Member) time.Duration {
	var longest time.Duration
	for _, member := range members {
		for _, route := range member.Routes() {
			longest = max(longest, route.WaitForResult+route.Timeout)
		}
	}
	return longest
}
