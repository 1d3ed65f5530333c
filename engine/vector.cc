// This is C++ because DuckDB throws where it cannot allocate, and an exception must not pass through Go's frames.
#include <stdint.h>

extern "C" {

#include "bridge.h"

void duckdb_unsafe_vector_assign_string_element_len(void *vector, uint64_t row, const char *data, uint64_t length);

bool pgweave_assign_string(void *vector, uint64_t row, const char *text, uint64_t length) {
	try {
		duckdb_unsafe_vector_assign_string_element_len(vector, row, text, length);
		return true;
	} catch (...) {
		return false;
	}
}

int duckdb_list_vector_reserve(void *vector, uint64_t capacity);
int duckdb_list_vector_set_size(void *vector, uint64_t size);

bool pgweave_resize_lists(void *vector, uint64_t size) {
	try {
		return !duckdb_list_vector_reserve(vector, size) && !duckdb_list_vector_set_size(vector, size);
	} catch (...) {
		return false;
	}
}
}
