// Package ingest turns logs of decisions into the table of transitions.
package ingest
