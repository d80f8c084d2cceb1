// The benchmark driver for redsync, rueidislock and rueidisaside. ../c/driver.h describes the
// protocol.
package main

import (
	"bufio"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"
)

type job struct {
	operation, name, countersPath, server                         string
	threads, durationMs, spread, keys, holders, bodyUs, valueSize int64
	waitMs, inFlight, processes                                   int64
}

type histogram [1280]uint64

type counters [1024]struct {
	holderCount, grantCount, heldNs atomic.Int64
	_                               [40]byte
}

type worker struct {
	job                                      *job
	shared                                   *counters
	key                                      int
	entered                                  time.Time
	overlapCount, refusalCount, computeCount int
	waits                                    histogram
}

// An operation makes one timed call.
type operation func(*worker)

var lockers = map[string]func(address string) locker{
	"redsync":     newRedsync,
	"rueidislock": newRueidislock,
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func mapCounters(path string) *counters {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	check(err)
	defer file.Close()
	memory, err := syscall.Mmap(int(file.Fd()), 0, int(unsafe.Sizeof(counters{})),
		syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	check(err)
	return (*counters)(unsafe.Pointer(&memory[0]))
}

func (w *worker) formatKey() string {
	return w.job.name + strconv.Itoa(w.key)
}

// runBody is the critical section: it ends the measured wait, and checks exclusion.
func (w *worker) runBody() {
	w.entered = time.Now()
	counter := &w.shared[w.key]
	if counter.holderCount.Add(1) > w.job.holders {
		w.overlapCount++
	}
	length := time.Duration(w.job.bodyUs) * time.Microsecond
	if length >= time.Millisecond {
		time.Sleep(length)
	}
	for length > 0 && time.Since(w.entered) < length {
	}
	if w.job.processes > 1 {
		counter.grantCount.Add(1)
		counter.heldNs.Add(int64(time.Since(w.entered)))
	}
	counter.holderCount.Add(-1)
}

func (w *worker) loopUntil(deadline time.Time, call operation) {
	for callStart := time.Now(); callStart.Before(deadline); callStart = time.Now() {
		if w.job.spread > 0 {
			w.key = int(math.Pow(float64(w.job.spread), rand.Float64())) - 1
		}
		w.entered = time.Time{}
		call(w)
		if w.entered.IsZero() {
			w.entered = time.Now()
		}
		w.waits[math.Float32bits(float32(w.entered.Sub(callStart)+1))>>18-127<<5]++
	}
}

// run returns the reply to the job.
func (j *job) run(call operation, shared *counters) string {
	workers := make([]worker, j.threads)
	for i := range workers {
		workers[i] = worker{job: j, shared: shared, key: i}
		if j.operation == "cached-local" {
			call(&workers[i]) // computes the value
			call(&workers[i]) // copies it into the local cache
		}
	}
	var running sync.WaitGroup
	deadline := time.Now().Add(time.Duration(j.durationMs) * time.Millisecond)
	for i := range workers {
		running.Go(func() { workers[i].loopUntil(deadline, call) })
	}
	running.Wait()

	var total worker
	for i := range workers {
		total.overlapCount += workers[i].overlapCount
		total.refusalCount += workers[i].refusalCount
		for bucket, calls := range &workers[i].waits {
			total.waits[bucket] += calls
		}
	}
	reply := fmt.Append(nil, total.overlapCount, " ", total.refusalCount)
	for _, calls := range total.waits {
		reply = fmt.Append(reply, " ", calls)
	}
	return string(reply)
}

// os.Args[1] is the name of the library.
func main() {
	var call operation
	var shared *counters
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		var j job
		_, err := fmt.Sscan(input.Text(), &j.operation, &j.threads, &j.durationMs, &j.spread,
			&j.keys, &j.holders, &j.bodyUs, &j.valueSize, &j.waitMs, &j.inFlight, &j.processes,
			&j.name, &j.countersPath, &j.server)
		check(err)
		if shared == nil {
			shared = mapCounters(j.countersPath)
		}
		if os.Args[1] == "rueidisaside" {
			fmt.Println(runCacheJob(&j, shared))
			continue
		}
		if call == nil {
			call = newLockOperation(lockers[os.Args[1]](j.server))
		}
		fmt.Println(j.run(call, shared))
	}
}
