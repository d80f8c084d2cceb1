package main

import (
	"context"
	"log"
	"strings"
	"time"

	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidisaside"
)

// runCacheJob reads values through rueidisaside. Only a worker's first call may compute one. Each
// job has its own client, because an open client hangs after the FLUSHALL between two samples.
func runCacheJob(j *job, shared *counters) string {
	cache, err := rueidisaside.NewClient(rueidisaside.ClientOption{
		ClientOption: rueidis.ClientOption{InitAddress: []string{j.server}},
	})
	check(err)
	defer cache.Close()
	return j.run(func(w *worker) {
		value, err := cache.Get(context.Background(), time.Minute, w.formatKey(),
			func(context.Context, string) (string, error) {
				w.computeCount++
				return strings.Repeat("x", int(w.job.valueSize)), nil
			})
		check(err)
		if int64(len(value)) != w.job.valueSize || w.computeCount != 1 {
			log.Fatalf("%s: expected a cache hit", w.formatKey())
		}
	}, shared)
}
