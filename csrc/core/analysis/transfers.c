#include "core/analysis/transfers.h"

/* Merging waits for enough new entries that its cost for each entry stays constant. */
enum { LEAST_BATCH = 1 << 13, GROWTH_BETWEEN_MERGES = 4, STEPS_TO_SORT = 5 };

mb_status mb_transfers_add(mb_transfers *transfers, uint32_t source, uint32_t target,
                           double amount) {
    mb_transfer *entry = mb_list_reserve(&transfers->list, 1, sizeof *entry);
    if (!entry) {
        return MB_NO_MEMORY;
    }
    *entry = (mb_transfer){source, target, amount, 1};
    const size_t due = GROWTH_BETWEEN_MERGES * (transfers->merged + transfers->members);
    return ++transfers->list.count >= due + LEAST_BATCH ? mb_transfers_merge(transfers) : MB_OK;
}

/* A stable counting sort. `starts` has a zero for each member, and one more. False if it was
 * interrupted. */
MB_INLINE bool sort_by(const mb_transfers *transfers, bool by_source, const mb_transfer *entries,
                       size_t *starts, mb_transfer *sorted) {
    const size_t count = transfers->list.count;
    for (size_t i = 0; i < count; i++) {
        starts[(by_source ? entries[i].source : entries[i].target) + 1]++;
    }
    for (uint32_t member = 0; member < transfers->members; member++) {
        starts[member + 1] += starts[member];
    }
    for (size_t i = 0; i < count; i++) {
        sorted[starts[by_source ? entries[i].source : entries[i].target]++] = entries[i];
        if (!mb_keep_looping(transfers->pace, i, STEPS_TO_SORT)) {
            return false;
        }
    }
    return true;
}

static void add_up_neighbours(mb_transfers *transfers) {
    mb_transfer *entries = transfers->list.items;
    size_t count = 0;
    for (size_t i = 0; i < transfers->list.count; count++) {
        mb_transfer sum = entries[i++];
        for (; i < transfers->list.count && entries[i].source == sum.source &&
               entries[i].target == sum.target;
             i++) {
            sum.amount += entries[i].amount;
            sum.rows += entries[i].rows;
        }
        entries[count] = sum;
    }
    transfers->merged = transfers->list.count = count;
}

mb_status mb_transfers_merge(mb_transfers *transfers) {
    if (transfers->merged == transfers->list.count) {
        return MB_OK;
    }
    const size_t counters = (size_t)transfers->members + 1;
    mb_transfer *entries = transfers->list.items;
    mb_transfer *spare = mb_allocate(transfers->list.count, sizeof *spare);
    size_t *starts = mb_allocate_zeroed(2 * counters, sizeof *starts);
    mb_status status = MB_OK;
    if (!spare || !starts) {
        status = MB_NO_MEMORY;
    } else if (sort_by(transfers, false, entries, starts, spare) &&
               sort_by(transfers, true, spare, starts + counters, entries)) {
        add_up_neighbours(transfers);
    } else {
        status = MB_INTERRUPTED;
    }
    mb_free(spare);
    mb_free(starts);
    return status;
}
