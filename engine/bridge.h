// The calls of DuckDB's C API that the Go bindings lack, and those that can throw.
// Handles are numbers here: Go must not hold one in a pointer.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// pgweave_state is one group's state of a Go aggregate. Both fields are 0 until a row or a merge reaches it.
// The words of a compact state follow it.
typedef struct {
	uintptr_t call;
	uint64_t place;
} pgweave_state;

bool pgweave_register_input(void *connection, const char *name, void *place_type, uintptr_t engine);
bool pgweave_register_scalar(void *connection, const char *name, void *any_type, void *result_type, bool is_volatile,
                             uintptr_t engine);
bool pgweave_register_mask(void *connection, const char *name, void *number_type, void *result_type);
bool pgweave_register_aggregate(void *connection, const char *name, void *any_type, int arguments, void *result_type,
                                uintptr_t words);

// pgweave_assign_string copies a string into a row of a vector. It fails if there is no memory for it.
bool pgweave_assign_string(void *vector, uint64_t row, const char *text, uint64_t length);

// pgweave_resize_lists sets how many elements a vector's lists have together. It fails if there is no memory for them.
bool pgweave_resize_lists(void *vector, uint64_t size);

void duckdb_bind_set_bind_data(void *info, uintptr_t data, void *destroy);
void duckdb_init_set_init_data(void *info, uintptr_t data, void *destroy);
void duckdb_scalar_function_set_bind_data(void *info, uintptr_t data, void *destroy);
void duckdb_aggregate_function_set_error(void *info, const char *message);
uintptr_t duckdb_bind_get_extra_info(void *info);
uintptr_t duckdb_init_get_bind_data(void *info);
uintptr_t duckdb_function_get_bind_data(void *info);
uintptr_t duckdb_function_get_init_data(void *info);
uintptr_t duckdb_function_get_local_init_data(void *info);
uintptr_t duckdb_scalar_function_bind_get_extra_info(void *info);
uintptr_t duckdb_scalar_function_get_bind_data(void *info);

void *duckdb_create_task_state(void *database);
uint64_t duckdb_execute_n_tasks_state(void *state, uint64_t most);
void duckdb_destroy_task_state(void *state);
