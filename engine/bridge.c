#include "bridge.h"

#include <stddef.h>
#include <string.h>

#include "_cgo_export.h"

// The bindings keep duckdb.h to themselves, so what is needed of it is declared here.
void *duckdb_create_table_function(void);
void duckdb_destroy_table_function(void **function);
void duckdb_table_function_set_name(void *function, const char *name);
void duckdb_table_function_add_parameter(void *function, void *type);
void duckdb_table_function_set_extra_info(void *function, uintptr_t data, void *destroy);
void duckdb_table_function_set_bind(void *function, void (*bind)(void *));
void duckdb_table_function_set_init(void *function, void (*init)(void *));
void duckdb_table_function_set_local_init(void *function, void (*init)(void *));
void duckdb_table_function_set_function(void *function, void (*scan)(void *, void *));
int duckdb_register_table_function(void *connection, void *function);

void *duckdb_create_scalar_function(void);
void duckdb_destroy_scalar_function(void **function);
void duckdb_scalar_function_set_name(void *function, const char *name);
void duckdb_scalar_function_add_parameter(void *function, void *type);
void duckdb_scalar_function_set_varargs(void *function, void *type);
void duckdb_scalar_function_set_return_type(void *function, void *type);
void duckdb_scalar_function_set_special_handling(void *function);
void duckdb_scalar_function_set_volatile(void *function);
void duckdb_scalar_function_set_extra_info(void *function, uintptr_t data, void *destroy);
void duckdb_scalar_function_set_bind(void *function, void (*bind)(void *));
void duckdb_scalar_function_set_bind_data_copy(void *info, void *(*copy)(void *));
void duckdb_scalar_function_set_function(void *function, void (*eval)(void *, void *, void *));
int duckdb_register_scalar_function(void *connection, void *function);

void *duckdb_create_aggregate_function(void);
void duckdb_destroy_aggregate_function(void **function);
void duckdb_aggregate_function_set_name(void *function, const char *name);
void duckdb_aggregate_function_add_parameter(void *function, void *type);
void duckdb_aggregate_function_set_return_type(void *function, void *type);
void duckdb_aggregate_function_set_special_handling(void *function);
void duckdb_aggregate_function_set_extra_info(void *function, uintptr_t data, void *destroy);
uintptr_t duckdb_aggregate_function_get_extra_info(void *info);
void duckdb_aggregate_function_set_destructor(void *function, void (*destroy)(pgweave_state **, uint64_t));
void duckdb_aggregate_function_set_functions(void *function, uint64_t (*size)(void *),
                                             void (*init)(void *, pgweave_state *),
                                             void (*update)(void *, void *, pgweave_state **),
                                             void (*combine)(void *, pgweave_state **, pgweave_state **, uint64_t),
                                             void (*finalize)(void *, pgweave_state **, void *, uint64_t, uint64_t));
int duckdb_register_aggregate_function(void *connection, void *function);

bool pgweave_register_input(void *connection, const char *name, void *place_type, uintptr_t engine) {
	void *function = duckdb_create_table_function();
	duckdb_table_function_set_name(function, name);
	duckdb_table_function_add_parameter(function, place_type);
	duckdb_table_function_set_extra_info(function, engine, NULL);
	duckdb_table_function_set_bind(function, pgweaveBindInput);
	duckdb_table_function_set_init(function, pgweaveInitInput);
	duckdb_table_function_set_local_init(function, pgweaveInitCursor);
	duckdb_table_function_set_function(function, pgweaveScanInput);
	int failed = duckdb_register_table_function(connection, function);
	duckdb_destroy_table_function(&function);
	return !failed;
}

static void *same_handle(void *handle) { return handle; }

// The optimizer copies expressions, and a copy has no bind data unless it is told how to make it.
static void bind_scalar(void *info) {
	duckdb_scalar_function_set_bind_data_copy(info, same_handle);
	pgweaveBindScalar(info);
}

bool pgweave_register_scalar(void *connection, const char *name, void *any_type, void *result_type, bool is_volatile,
                             uintptr_t engine) {
	void *function = duckdb_create_scalar_function();
	duckdb_scalar_function_set_name(function, name);
	duckdb_scalar_function_set_varargs(function, any_type);
	duckdb_scalar_function_set_return_type(function, result_type);
	duckdb_scalar_function_set_special_handling(function);
	if (is_volatile) {
		duckdb_scalar_function_set_volatile(function);
	}
	duckdb_scalar_function_set_extra_info(function, engine, NULL);
	duckdb_scalar_function_set_bind(function, bind_scalar);
	duckdb_scalar_function_set_function(function, pgweaveEvalScalar);
	int failed = duckdb_register_scalar_function(connection, function);
	duckdb_destroy_scalar_function(&function);
	return !failed;
}

bool pgweave_register_mask(void *connection, const char *name, void *number_type, void *result_type) {
	void *function = duckdb_create_scalar_function();
	duckdb_scalar_function_set_name(function, name);
	duckdb_scalar_function_add_parameter(function, number_type);
	duckdb_scalar_function_add_parameter(function, number_type);
	duckdb_scalar_function_set_return_type(function, result_type);
	duckdb_scalar_function_set_function(function, pgweaveEvalMask);
	int failed = duckdb_register_scalar_function(connection, function);
	duckdb_destroy_scalar_function(&function);
	return !failed;
}

static uint64_t state_size(void *info) { return duckdb_aggregate_function_get_extra_info(info); }

static void init_state(void *info, pgweave_state *state) { memset(state, 0, state_size(info)); }

bool pgweave_register_aggregate(void *connection, const char *name, void *any_type, int arguments, void *result_type,
                                uintptr_t words) {
	void *function = duckdb_create_aggregate_function();
	duckdb_aggregate_function_set_name(function, name);
	for (int i = 0; i < arguments; i++) {
		duckdb_aggregate_function_add_parameter(function, any_type);
	}
	duckdb_aggregate_function_set_return_type(function, result_type);
	duckdb_aggregate_function_set_special_handling(function);
	duckdb_aggregate_function_set_extra_info(function, sizeof(pgweave_state) + words * sizeof(uint64_t), NULL);
	duckdb_aggregate_function_set_functions(function, state_size, init_state, pgweaveUpdateStates, pgweaveCombineStates,
	                                        pgweaveFinalizeStates);
	duckdb_aggregate_function_set_destructor(function, pgweaveDestroyStates);
	int failed = duckdb_register_aggregate_function(connection, function);
	duckdb_destroy_aggregate_function(&function);
	return !failed;
}
