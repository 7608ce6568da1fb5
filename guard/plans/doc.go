// Package plans works out what a workflow would do, without running it.
//
// [New] takes a [Workflow], passes each effect of its outline to a
// [policy.Judge], and returns a [Plan]. The plan lists the steps, the grants that
// the header and the source's literals ask for, and the [Risk].
//
// A plan also has a seal, which is a hash of the workflow's sources and of the
// scripts that it names. An approval is for one seal, so a change to any of
// those files needs a new approval.
//
// Of wfa, the package imports guard/policy, guard/effect, stores/documents and
// packages under guard/internal.
package plans
