package engine

/*
#include <stdlib.h>
#include "bridge.h"
*/
import "C"

import (
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/pgweave/pgweave/pg/types"
)

// A handle stands for a Go value in C. Unlike a cgo.Handle, it may be looked up after it was dropped.
type handle uintptr

var (
	handles    sync.Map
	lastHandle atomic.Uintptr
)

func newHandle(value any) handle {
	h := handle(lastHandle.Add(1))
	handles.Store(h, value)
	return h
}

func (h handle) drop() { handles.Delete(h) }

func lookup[T any](h C.uintptr_t) *T {
	value, _ := handles.Load(handle(h))
	found, _ := value.(*T)
	return found
}

const noStatement = "the function belongs to no running statement"

// executionOf returns the execution that is running on a client context's connection, and frees the context.
func executionOf(engine C.uintptr_t, client duckdb.ClientContext) *execution {
	defer duckdb.DestroyClientContext(&client)
	return lookup[Engine](engine).running(uint64(duckdb.ClientContextGetConnectionId(client)))
}

//export pgweaveBindInput
func pgweaveBindInput(pointer unsafe.Pointer) {
	info := duckdb.BindInfo{Ptr: pointer}
	var client duckdb.ClientContext
	duckdb.TableFunctionGetClientContext(info, &client)
	r := executionOf(C.duckdb_bind_get_extra_info(pointer), client)
	argument := duckdb.BindGetParameter(info, 0)
	defer duckdb.DestroyValue(&argument)
	place := duckdb.GetInt64(argument)
	if r == nil || place < 0 || place >= int64(len(r.inputs)) {
		duckdb.BindSetError(info, noStatement)
		return
	}
	r.inputs[place].describe(info)
	C.duckdb_bind_set_bind_data(pointer, C.uintptr_t(r.inputs[place].handle), nil)
}

//export pgweaveInitInput
func pgweaveInitInput(pointer unsafe.Pointer) {
	if in := lookup[input](C.duckdb_init_get_bind_data(pointer)); in != nil {
		C.duckdb_init_set_init_data(pointer, C.uintptr_t(in.scans.Add(1)), nil)
		duckdb.InitSetMaxThreads(duckdb.InitInfo{Ptr: pointer}, duckdb.IdxT(max(in.execution.engine.options.threads, 1)))
	}
}

//export pgweaveInitCursor
func pgweaveInitCursor(pointer unsafe.Pointer) {
	if in := lookup[input](C.duckdb_init_get_bind_data(pointer)); in != nil {
		C.duckdb_init_set_init_data(pointer, C.uintptr_t(in.newCursor().handle), nil)
	}
}

//export pgweaveScanInput
func pgweaveScanInput(pointer, chunk unsafe.Pointer) {
	message := noStatement
	if c := lookup[cursor](C.duckdb_function_get_local_init_data(pointer)); c != nil {
		scan := uint64(C.duckdb_function_get_init_data(pointer))
		message = c.execution.runCallback(func() error { return c.fill(scan, duckdb.DataChunk{Ptr: chunk}) })
	}
	if message != "" {
		duckdb.FunctionSetError(duckdb.FunctionInfo{Ptr: pointer}, message)
	}
}

//export pgweaveBindScalar
func pgweaveBindScalar(pointer unsafe.Pointer) {
	var client duckdb.ClientContext
	duckdb.ScalarFunctionGetClientContext(duckdb.BindInfo{Ptr: pointer}, &client)
	if r := executionOf(C.duckdb_scalar_function_bind_get_extra_info(pointer), client); r != nil {
		C.duckdb_scalar_function_set_bind_data(pointer, C.uintptr_t(r.handle), nil)
	}
}

//export pgweaveEvalScalar
func pgweaveEvalScalar(pointer, args, result unsafe.Pointer) {
	message := noStatement
	if r := lookup[execution](C.duckdb_scalar_function_get_bind_data(pointer)); r != nil {
		eval := func() error { return r.evalScalar(duckdb.DataChunk{Ptr: args}, duckdb.Vector{Ptr: result}) }
		message = r.runCallback(func() error { return r.callFunctions(eval) })
	}
	if message != "" {
		duckdb.ScalarFunctionSetError(duckdb.FunctionInfo{Ptr: pointer}, message)
	}
}

//export pgweaveEvalMask
func pgweaveEvalMask(pointer, args, result unsafe.Pointer) {
	if !applyMask(duckdb.DataChunk{Ptr: args}, duckdb.Vector{Ptr: result}) {
		duckdb.ScalarFunctionSetError(duckdb.FunctionInfo{Ptr: pointer}, "the mask is closed")
	}
}

// A state is C's pgweave_state.
type state struct {
	call handle
	// place counts from 1 in the call's mergers. It is 0 while the rows are in the words.
	place uint64
}

// words gives the compact state that follows.
func (s *state) words(count int) []uint64 { return unsafe.Slice(&s.place, 1+count)[1:] }

func statesAt(first **C.pgweave_state, count C.uint64_t) []*state {
	return unsafe.Slice((**state)(unsafe.Pointer(first)), count)
}

// callOf returns the call that some states belong to, or nil if none of them has had a row.
func callOf(states []*state) *aggregateCall {
	for _, s := range states {
		if s.call != 0 {
			return lookup[aggregateCall](C.uintptr_t(s.call))
		}
	}
	return nil
}

func withAggregate(info unsafe.Pointer, call *aggregateCall, do func() error) {
	message := noStatement
	if call != nil {
		message = call.execution.runCallback(func() error { return call.execution.callFunctions(do) })
	}
	if message != "" {
		text := C.CString(message)
		defer C.free(unsafe.Pointer(text))
		C.duckdb_aggregate_function_set_error(info, text)
	}
}

//export pgweaveUpdateStates
func pgweaveUpdateStates(info, args unsafe.Pointer, states **C.pgweave_state) {
	chunk := duckdb.DataChunk{Ptr: args}
	if count := duckdb.DataChunkGetSize(chunk); count > 0 {
		call := lookup[aggregateCall](C.uintptr_t(cells[int64](duckdb.DataChunkGetVector(chunk, 0), 1)[0]))
		withAggregate(info, call, func() error { return call.update(chunk, statesAt(states, C.uint64_t(count))) })
	}
}

//export pgweaveCombineStates
func pgweaveCombineStates(info unsafe.Pointer, from, into **C.pgweave_state, count C.uint64_t) {
	if call := callOf(statesAt(from, count)); call != nil {
		withAggregate(info, call, func() error { return call.combine(statesAt(from, count), statesAt(into, count)) })
	}
}

//export pgweaveFinalizeStates
func pgweaveFinalizeStates(info unsafe.Pointer, first **C.pgweave_state, result unsafe.Pointer, count, at C.uint64_t) {
	states, vector := statesAt(first, count), duckdb.Vector{Ptr: result}
	if call := callOf(states); call != nil {
		withAggregate(info, call, func() error { return call.finalize(states, vector, int(at)) })
		return
	}
	nulls := &types.Vector{Nulls: slices.Repeat([]bool{true}, len(states))}
	transfer{src: nulls, dst: vector, at: int(at), count: len(states)}.writeNulls()
}

//export pgweaveDestroyStates
func pgweaveDestroyStates(first **C.pgweave_state, count C.uint64_t) {
	if call := callOf(statesAt(first, count)); call != nil {
		call.destroy(statesAt(first, count))
	}
}

// register converts a function's name, its parameter type and its result type to their C forms, calls do with them, and
// frees them.
func register(name string, parameter duckdb.Type, result duckType, do func(name *C.char, parameter, result unsafe.Pointer) C.bool) bool {
	text := C.CString(name)
	defer C.free(unsafe.Pointer(text))
	parameterType := duckdb.CreateLogicalType(parameter)
	resultType := result.logicalType()
	defer duckdb.DestroyLogicalType(&parameterType)
	defer duckdb.DestroyLogicalType(&resultType)
	return bool(do(text, parameterType.Ptr, resultType.Ptr))
}

func registerInput(conn duckdb.Connection, engine handle) bool {
	return register(inputFunction, duckdb.TypeBigInt, dummyColumn, func(name *C.char, place, _ unsafe.Pointer) C.bool {
		return C.pgweave_register_input(conn.Ptr, name, place, C.uintptr_t(engine))
	})
}

func registerScalar(conn duckdb.Connection, s Scalar, engine handle) bool {
	return register(scalarFunction(s), duckdb.TypeAny, duckTypeOf(s.Result), func(name *C.char, anyType, result unsafe.Pointer) C.bool {
		return C.pgweave_register_scalar(conn.Ptr, name, anyType, result, C.bool(s.Volatile), C.uintptr_t(engine))
	})
}

func registerMask(conn duckdb.Connection) bool {
	return register(maskFunction, duckdb.TypeBigInt, duckType{id: duckdb.TypeBoolean}, func(name *C.char, number, result unsafe.Pointer) C.bool {
		return C.pgweave_register_mask(conn.Ptr, name, number, result)
	})
}

func registerAggregate(conn duckdb.Connection, name string, a Aggregate) bool {
	return register(name, duckdb.TypeAny, duckTypeOf(a.Result), func(name *C.char, anyType, result unsafe.Pointer) C.bool {
		return C.pgweave_register_aggregate(conn.Ptr, name, anyType, C.int(1+len(a.Args)), result, C.uintptr_t(a.words()))
	})
}

// assignString copies a string that is not empty into a row of a vector. It returns false if the ceiling left no room.
func assignString(vector duckdb.Vector, row int, text []byte) bool {
	return bool(C.pgweave_assign_string(vector.Ptr, C.uint64_t(row), (*C.char)(unsafe.Pointer(&text[0])), C.uint64_t(len(text))))
}

// resizeLists sets how many elements a vector's lists have together. It returns false if the ceiling left no room.
func resizeLists(vector duckdb.Vector, size int) bool {
	return bool(C.pgweave_resize_lists(vector.Ptr, C.uint64_t(size)))
}

// A taskQueue has the tasks of an instance's statements that no thread has taken.
type taskQueue struct{ state unsafe.Pointer }

func newTaskQueue(db duckdb.Database) taskQueue { return taskQueue{C.duckdb_create_task_state(db.Ptr)} }

// runOne runs a task to its end, and reports whether there was one. It leaves a task that pauses for the next.
func (q taskQueue) runOne() bool { return C.duckdb_execute_n_tasks_state(q.state, 1) > 0 }

func (q taskQueue) close() { C.duckdb_destroy_task_state(q.state) }
