// Package run groups what came of a job: the run, its verdict and its folder, and how runs are
// merged, compared and drawn. Its own tests follow runs through several of those packages.
package run
