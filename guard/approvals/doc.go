// Package approvals stores what a person has allowed, and what waits for a person.
//
// An [Approval] lets one sealed version of a workflow run unattended, within its grants. A [Review] compares
// a plan with the approval before it. A [Request] is what a headless run left when it had to stop.
// A [Bundle] carries an approval to another machine, under a signature.
//
// The package asks no questions and starts no run. Package runner does both.
package approvals
