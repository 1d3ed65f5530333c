// DuckDB does not say which statement holds its memory. So each allocation that ceiling.c counts is noted here, under the
// owner for which its thread was working.
#include <stdint.h>

#include <mutex>
#include <unordered_map>

namespace {

struct Ledger {
	std::mutex mutex;
	std::unordered_map<void *, uint64_t> owners;
	std::unordered_map<uint64_t, int64_t> held;
};

// It is never destroyed, since DuckDB may free memory while the process exits.
Ledger &ledger = *new Ledger;

thread_local uint64_t current_owner;

} // namespace

extern "C" {

#include "ceiling.h"

void pgweave_work_for(uint64_t owner) { current_owner = owner; }

void pgweave_note_allocation(void *pointer, uint64_t size) {
	if (current_owner != 0) {
		std::lock_guard<std::mutex> lock(ledger.mutex);
		ledger.owners[pointer] = current_owner;
		ledger.held[current_owner] += size;
	}
}

void pgweave_note_free(void *pointer, uint64_t size) {
	std::lock_guard<std::mutex> lock(ledger.mutex);
	auto found = ledger.owners.find(pointer);
	if (found == ledger.owners.end()) {
		return;
	}
	if ((ledger.held[found->second] -= size) <= 0) {
		ledger.held.erase(found->second);
	}
	ledger.owners.erase(found);
}

int64_t pgweave_held_by(uint64_t owner) {
	std::lock_guard<std::mutex> lock(ledger.mutex);
	auto found = ledger.held.find(owner);
	return found == ledger.held.end() ? 0 : found->second;
}
}
