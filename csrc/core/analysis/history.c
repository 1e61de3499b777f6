#include "core/analysis/history.h"

#include "core/ring/steps.h"

/* After the exact rows, a period is one part in 64 of all the rows before it. */
enum { EXACT_ROWS = 1 << 19, PARTS = 64, STEPS_FOR_AN_ENTRY = 10 };

typedef struct {
    double load;
    uint32_t cell;
    uint32_t period_rows; /* 0 in all but the first entry of a period */
} entry;

static mb_status open_history(mb_history *history, size_t cells) {
    *history = (mb_history){.cells = cells,
                            .whole = mb_allocate_zeroed(cells, sizeof(double)),
                            .early = mb_allocate_zeroed(cells, sizeof(double)),
                            .late = mb_allocate_zeroed(cells, sizeof(double)),
                            .places = mb_allocate_zeroed(cells, sizeof(uint32_t))};
    return history->whole && history->early && history->late && history->places ? MB_OK
                                                                                : MB_NO_MEMORY;
}

static void close_history(mb_history *history) {
    mb_free(history->whole);
    mb_free(history->early);
    mb_free(history->late);
    mb_free(history->places);
    mb_free(history->entries.items);
}

/* A period within the first two thirds of the rows so far stays there, however many more come. */
static void fold_early_periods(mb_history *history) {
    entry *entries = history->entries.items;
    const uint64_t cut = 2 * history->rows / 3;
    size_t next = history->first_late;
    for (; next < history->period && history->early_rows + entries[next].period_rows <= cut;
         next++) {
        history->early_rows += entries[next].period_rows;
        history->early[entries[next].cell] += entries[next].load;
    }
    if (next > history->entries.count / 4) {
        history->entries.count -= next;
        history->period -= next;
        memmove(entries, entries + next, history->entries.count * sizeof *entries);
        next = 0;
    }
    history->first_late = next;
}

static uint32_t rows_of_next_period(uint64_t rows) {
    return rows < EXACT_ROWS ? 1 : (uint32_t)MB_MIN(rows / PARTS, UINT32_MAX);
}

/* The list has room for one more entry. */
MB_INLINE void add_row(mb_history *history, uint32_t cell, double size) {
    if (!history->rows_left) {
        history->period = history->entries.count;
        history->rows_left = rows_of_next_period(history->rows);
    }
    entry *period = (entry *)history->entries.items + history->period;
    const size_t count = history->entries.count - history->period;
    uint32_t *place = &history->places[cell];
    if (*place >= count || period[*place].cell != cell) {
        *place = (uint32_t)count;
        period[count] = (entry){.cell = cell};
        history->entries.count++;
    }
    period[*place].load += size;
    period->period_rows++;
    history->whole[cell] += size;
    history->rows++;
    history->rows_left--;
}

static mb_status add_rows(mb_history *history, const mb_traffic *traffic, const uint32_t *cells) {
    const mb_key_block *block = traffic->block;
    if (!mb_list_reserve(&history->entries, block->count, sizeof(entry))) {
        return MB_NO_MEMORY;
    }
    for (size_t i = 0; i < block->count; i++) {
        if (!block->nulls[i]) {
            add_row(history, cells[i], traffic->sizes[i]);
        }
    }
    fold_early_periods(history);
    return MB_OK;
}

static mb_status sum_late_periods(mb_history *history, mb_pace *pace) {
    const entry *entries = history->entries.items;
    for (size_t i = history->first_late; i < history->entries.count; i++) {
        history->late[entries[i].cell] += entries[i].load;
        if (!mb_keep_looping(pace, i, STEPS_FOR_AN_ENTRY)) {
            return MB_INTERRUPTED;
        }
    }
    return MB_OK;
}

mb_status mb_log_open(mb_log *log) {
    if (!log->before->owners || !log->after->slots) {
        return MB_NO_OWNER;
    }
    const mb_alphabet *alphabet = mb_ring_alphabet(log->before);
    if (!alphabet) {
        return MB_NO_MEMORY;
    }
    log->ranks = alphabet->ranks;
    *log->keys = (mb_distinct){.binary_matters = mb_binary_matters(log->before, log->after),
                               .extra = MB_KEEP_TOTAL,
                               .pace = log->pace};
    const mb_status status = open_history(&log->members, log->before->roster.count);
    return status == MB_OK ? open_history(&log->slots, log->after->slots) : status;
}

void mb_log_close(mb_log *log) {
    log->keys->pace = NULL;
    close_history(&log->members);
    close_history(&log->slots);
}

mb_status mb_log_add(mb_log *log, const mb_traffic *traffic) {
    const mb_key_block *block = traffic->block;
    uint32_t cells[MB_BLOCK] = {0};
    mb_status status = mb_place_copies(log->before, NULL, block, 1, cells);
    for (size_t i = 0; i < block->count && status == MB_OK; i++) {
        cells[i] = (uint32_t)log->ranks[cells[i]];
    }
    status = status == MB_OK ? add_rows(&log->members, traffic, cells) : status;
    status = status == MB_OK ? mb_block_slots(log->after, block, cells) : status;
    status = status == MB_OK ? add_rows(&log->slots, traffic, cells) : status;
    status = status == MB_OK ? mb_distinct_add(log->keys, traffic) : status;
    const uint64_t steps = block->count * mb_steps_to_find_owner(log->before);
    return status == MB_OK ? mb_count_steps(log->pace, steps) : status;
}

mb_status mb_log_finish(mb_log *log) {
    const mb_status status = sum_late_periods(&log->members, log->pace);
    return status == MB_OK ? sum_late_periods(&log->slots, log->pace) : status;
}
