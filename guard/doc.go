// Package guard is the gate: a workflow's only way out of the process.
//
// A module describes each call as an [effect.Effect] and passes it to [Do], with
// a function that performs it. That function gets [Handles], which reach what
// was allowed and nothing else. They stop working when the call ends.
//
// Each run has one [Gate]. The gate applies the hard rules and restricted mode
// itself. It leaves three jobs to the run: an [Authority] decides about the calls
// that remain, a [Recorder] keeps the records, and a [Source] gives the results.
//
// # The way of a call
//
//	call.go       Do starts the call, and Gate.Pass drives it through the stages below
//	masks.go      masked secrets in the arguments become secret handles again
//	call.go       the Source may answer from an earlier run; if not, the policy.Judge rules
//	authorize.go  the hard rules, then restricted mode, then the grants and the Authority
//	call.go       the Recorder gets the intent
//	attempt.go    the effect is performed, with its timeout and retries
//	handles*.go   it reaches files, programs, sites and services
//	call.go       the Source gets the masked result, and the Recorder gets the outcome
//
// # The packages below
//
//	effect      the types that describe a call, a text with secrets, and a fault
//	policy      the judge: which grants an effect needs, and what the rules say of it
//	plans       what a workflow would do, with its risk and its seal, before it runs
//	approvals   what a person has approved, and what waits for a person
//	replay      what earlier runs did, for a resume or an undo
//	browser     the handle for a browser, whose traffic the gate judges
//	runner      starts, resumes and undoes runs; it implements the three interfaces
//	internal/*  parts that need no gate: hard rules, processes, masking, copies for undo
//
// Of wfa, this package imports effect, policy, approvals, internal/* and stores.
// A program that runs workflows starts at [github.com/workflow-automator/wfa/guard/runner].
package guard
