package engine

// DuckDB's memory_limit covers what it can spill. It leaves out the vectors that pass between its operators, which have
// 2,048 values however long those are, and it knows nothing of Go's functions. So the process also has a ceiling on all
// three together. ceiling.c counts DuckDB's allocations against it, and an Account counts for Go.

/*
#cgo linux LDFLAGS: -Wl,--allow-multiple-definition
#include "ceiling.h"
*/
import "C"

import "runtime"

// SetCeiling derives the process's ceiling from limits.memory. There is none until it is called.
func SetCeiling(limit int64) {
	const leastHeadroom = 64 << 20
	C.pgweave_set_ceiling(C.int64_t(limit + limit/2 + leastHeadroom))
}

func roomBeneathCeiling() int64 { return int64(C.pgweave_room()) }

func takeBeneathCeiling(bytes int64) bool { return bool(C.pgweave_take(C.int64_t(bytes))) }

func giveBeneathCeiling(bytes int64) { C.pgweave_give(C.int64_t(bytes)) }

// allocatedByEngines sums the sizes of all the large allocations that any engine has made, freed or not.
func allocatedByEngines() int64 { return int64(C.pgweave_allocated()) }

// An owner stands for an Account in owner.cc, which notes what DuckDB allocates for it. 0 is nobody.
type owner uint64

// adoptThread lasts until another owner adopts the thread, to which the goroutine must be locked.
func (o owner) adoptThread() { C.pgweave_work_for(C.uint64_t(o)) }

func (o owner) held() int64 { return int64(C.pgweave_held_by(C.uint64_t(o))) }

// during notes under o what DuckDB allocates on this goroutine during a call.
func (o owner) during(call func()) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	o.adoptThread()
	defer owner(0).adoptThread()
	call()
}

func ownerOf(s *Statement) owner {
	if account, ok := s.Memory.(*Account); ok {
		return account.owner
	}
	return 0
}
