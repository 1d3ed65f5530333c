// The ceiling on the memory of all engines and of the Go functions that they call. ceiling.go explains it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

void pgweave_set_ceiling(int64_t bytes);

// pgweave_room is what is left beneath the ceiling.
int64_t pgweave_room(void);

// pgweave_take counts some bytes as held, unless they would pass the ceiling. pgweave_give counts them as free again.
bool pgweave_take(int64_t bytes);
void pgweave_give(int64_t bytes);

// pgweave_allocated sums the sizes of all the large allocations that DuckDB has ever made.
int64_t pgweave_allocated(void);

// pgweave_work_for has the calling thread's allocations noted under an owner from now on, or under none for 0.
void pgweave_work_for(uint64_t owner);
void pgweave_note_allocation(void *pointer, uint64_t size);
void pgweave_note_free(void *pointer, uint64_t size);
int64_t pgweave_held_by(uint64_t owner);
