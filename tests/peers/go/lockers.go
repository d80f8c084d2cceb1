package main

import (
	"context"
	"math"
	"time"

	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"
)

// A locker acquires key, blocking if necessary, and returns the function that releases it, or nil
// if ctx expires first.
type locker func(ctx context.Context, key string) (unlock func())

func newLockOperation(lock locker) operation {
	return func(w *worker) {
		ctx := context.Background()
		if w.job.operation == "timed-lock" {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, time.Duration(w.job.waitMs)*time.Millisecond)
			defer cancel()
		}
		if unlock := lock(ctx, w.formatKey()); unlock != nil {
			w.runBody()
			unlock()
		} else {
			w.refusalCount++
		}
	}
}

func newRedsync(address string) locker {
	locks := redsync.New(goredis.NewPool(redis.NewClient(&redis.Options{Addr: address})))
	return func(ctx context.Context, key string) func() {
		mutex := locks.NewMutex(key, redsync.WithTries(math.MaxInt32))
		err := mutex.LockContext(ctx)
		if err != nil && ctx.Err() != nil {
			return nil
		}
		check(err)
		return func() {
			_, err := mutex.Unlock()
			check(err)
		}
	}
}

// These are the options that rueidislock recommends for one server.
func newRueidislock(address string) locker {
	locks, err := rueidislock.NewLocker(rueidislock.LockerOption{
		ClientOption:   rueidis.ClientOption{InitAddress: []string{address}},
		KeyMajority:    1,
		NoLoopTracking: true,
	})
	check(err)
	// A waiter can miss a release by another process, so each attempt times out and is retried.
	return func(ctx context.Context, key string) func() {
		for ctx.Err() == nil {
			wait, cancel := context.WithCancel(context.Background())
			timeout := time.AfterFunc(100*time.Millisecond, cancel)
			_, unlock, err := locks.WithContext(wait, key)
			if timeout.Stop() {
				check(err)
				return unlock
			}
			if err == nil {
				unlock()
			}
		}
		return nil
	}
}
