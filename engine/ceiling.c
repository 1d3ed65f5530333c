#include "ceiling.h"

#include <stdatomic.h>
#include <stddef.h>

static _Atomic int64_t ceiling = INT64_MAX / 2, held, allocated;

static void purge_if_crowded(void);

void pgweave_set_ceiling(int64_t bytes) { ceiling = bytes; }

int64_t pgweave_room(void) { return ceiling - held; }

int64_t pgweave_allocated(void) { return allocated; }

bool pgweave_take(int64_t bytes) {
	if ((held += bytes) > ceiling) {
		held -= bytes;
		return false;
	}
	purge_if_crowded();
	return true;
}

void pgweave_give(int64_t bytes) { held -= bytes; }

#ifndef __linux__

// Elsewhere DuckDB has another allocator, and only Go's functions are counted.
static void purge_if_crowded(void) {}

#else

void *duckdb_je_malloc(size_t size);
void *duckdb_je_realloc(void *pointer, size_t size);
void duckdb_je_free(void *pointer);
int duckdb_je_mallctl(const char *name, void *old, size_t *old_size, void *new, size_t new_size);

enum {
	// Smaller allocations are not worth counting.
	LEAST_COUNTED = 64 << 10,
	// The size of the blocks that DuckDB counts and spills by itself. They are never refused, so small statements go on.
	BLOCK = 256 << 10,
	LEAST_PURGED = 32 << 20,
};

// freed is the most that jemalloc may be keeping for reuse. By itself it gives that back only after some seconds.
static _Atomic int64_t freed;

static void purge_if_crowded(void) {
	if (freed > LEAST_PURGED && freed > pgweave_room()) {
		freed = 0;
		duckdb_je_mallctl("arena.4096.purge", NULL, NULL, NULL, 0); // 4096 stands for every arena
	}
}

static bool count_allocation(uint64_t size) {
	if (size > BLOCK) {
		allocated += size;
		return pgweave_take(size);
	}
	if (size >= LEAST_COUNTED) {
		held += size;
	}
	return true;
}

static void count_free(uint64_t size) {
	if (size >= LEAST_COUNTED) {
		held -= size;
		freed += size;
	}
}

// DuckDB's C API has no way to set an allocator. So these three take the place of duckdb::Allocator's DefaultAllocate,
// DefaultFree and DefaultReallocate, by having their names and being linked first. DuckDB turns NULL into an error.
void *pgweave_allocate(void *unused, uint64_t size) __asm__("_ZN6duckdb9Allocator15DefaultAllocateEPNS_20PrivateAllocatorDataEm");
void pgweave_free(void *unused, void *pointer, uint64_t size) __asm__("_ZN6duckdb9Allocator11DefaultFreeEPNS_20PrivateAllocatorDataEPhm");
void *pgweave_reallocate(void *unused, void *pointer, uint64_t old_size, uint64_t size)
    __asm__("_ZN6duckdb9Allocator17DefaultReallocateEPNS_20PrivateAllocatorDataEPhmm");

void *pgweave_allocate(void *unused, uint64_t size) {
	if (!count_allocation(size)) {
		return NULL;
	}
	void *pointer = duckdb_je_malloc(size);
	if (pointer == NULL) {
		count_free(size);
	} else if (size >= LEAST_COUNTED) {
		pgweave_note_allocation(pointer, size);
	}
	return pointer;
}

void pgweave_free(void *unused, void *pointer, uint64_t size) {
	if (size >= LEAST_COUNTED) {
		pgweave_note_free(pointer, size);
	}
	duckdb_je_free(pointer);
	count_free(size);
}

void *pgweave_reallocate(void *unused, void *pointer, uint64_t old_size, uint64_t size) {
	if (!count_allocation(size)) {
		return NULL;
	}
	if (old_size >= LEAST_COUNTED) {
		pgweave_note_free(pointer, old_size);
	}
	void *moved = duckdb_je_realloc(pointer, size);
	if (moved != NULL && size >= LEAST_COUNTED) {
		pgweave_note_allocation(moved, size);
	}
	count_free(moved == NULL ? size : old_size);
	return moved;
}

#endif
