/* Turns blocks of keys into codes, and cuts a column into slices for threads to take. */
#include "core/columns/assign.h"

#include "core/ring/slots.h"
#include "core/ring/steps.h"

enum { MOST_SLICE_ROWS = 32768, BYTES_FOR_ONE_LOOKUP = 128, STATUS_BITS = 8 };
#define NO_FAILURE UINT64_MAX

/* Turns owners' ids into ranks, or leaves slots as they are, and then marks the nulls. */
static void finish_codes(mb_coding coding, const bool *restrict nulls, size_t count,
                         int32_t *restrict codes) {
    if (coding.ranks && coding.ring->owners) {
        MB_UNROLL
        for (size_t i = 0; i < count; i++) {
            codes[i] = coding.ranks[codes[i]];
        }
    }
    if (memchr(nulls, true, count)) {
        for (size_t i = 0; i < count; i++) {
            codes[i] = ((const uint8_t *)nulls)[i] ? MB_NULL_CODE : codes[i];
        }
    }
}

mb_status mb_code_block(mb_coding coding, const mb_key_block *block, int32_t *codes) {
    const mb_ring *ring = coding.ring;
    if (coding.ranks ? ring->owners : ring->slots) { /* an empty SlotRing still has its slots */
        const mb_status status = coding.ranks
                                     ? mb_place_copies(ring, NULL, block, 1, (uint32_t *)codes)
                                     : mb_block_slots(ring, block, (uint32_t *)codes);
        if (status != MB_OK) {
            return status;
        }
    } else {
        for (size_t i = 0; i < block->count; i++) {
            codes[i] = MB_UNOWNED_CODE;
        }
    }
    finish_codes(coding, block->nulls, block->count, codes);
    for (size_t i = 0; (i = mb_next_refused(ring, block, i)) < block->count; i++) {
        codes[i] = MB_REFUSED_CODE;
    }
    return MB_OK;
}

mb_status mb_check_codes(const mb_ring *ring, const int32_t *codes, size_t count, size_t *index) {
    const bool may_fail = ring->owners == 0 || ring->options.layout->takes_key;
    for (size_t i = 0; may_fail && i < count; i++) {
        if (codes[i] < MB_NULL_CODE) {
            *index = i;
            return codes[i] == MB_UNOWNED_CODE ? MB_NO_OWNER : MB_NOT_AN_INTEGER;
        }
    }
    return MB_OK;
}

/* In an `integer` layout, integers need no spelling. False if the layout refuses one. */
static bool position_integers(const mb_ring *ring, const mb_chunk *chunk, size_t start,
                              size_t count, const bool *nulls, uint64_t *positions) {
    uint64_t values[MB_BLOCK];
    mb_read_integers(chunk, start, count, values);
    if (memchr(nulls, true, count)) {
        for (size_t i = 0; i < count; i++) {
            values[i] &= (uint64_t)nulls[i] - 1;
        }
    }
    return mb_integer_positions(ring, values, count, chunk->is_signed, positions) == count;
}

/* Arrow strings are hashed where they lie. False if a row is out of bounds. */
static bool position_strings(const mb_ring *ring, const mb_chunk *chunk, size_t start, size_t count,
                             const bool *nulls, uint64_t *positions) {
    mb_bytes keys[MB_BLOCK];
    if (mb_read_keys(chunk, start, &count, nulls, NULL, keys) != MB_OK) {
        return false;
    }
    mb_xxh3_block(keys, count, ring->options.seed, positions);
    return true;
}

/* For the commonest columns, goes from rows to positions with no layout's spelling in between,
 * which saves a SlotRing an eighth on strings of mixed lengths.
 * False leaves the rows to the general path, which also finds any bad one. */
static MB_NOINLINE bool code_directly(mb_coding coding, const mb_chunk *chunk, size_t start,
                                      size_t count, int32_t *codes) {
    const mb_ring *ring = coding.ring;
    const bool integers = ring->options.layout->takes_key &&
                          (chunk->kind == MB_ROWS_INTEGERS || chunk->kind == MB_ROWS_RANGE);
    const bool strings =
        ring->position_is_xxh3 && (chunk->kind == MB_ROWS_VIEWS || chunk->kind == MB_ROWS_OFFSETS);
    if (!ring->owners || !ring->scheme->owners || !(integers || strings)) {
        return false;
    }
    uint64_t positions[MB_BLOCK];
    bool nulls[MB_BLOCK];
    mb_read_nulls(chunk, start, count, nulls);
    if (integers ? !position_integers(ring, chunk, start, count, nulls, positions)
                 : !position_strings(ring, chunk, start, count, nulls, positions)) {
        return false;
    }
    (coding.ranks ? ring->scheme->owners : ring->scheme->slots)(ring, positions, count,
                                                                (uint32_t *)codes);
    finish_codes(coding, nulls, count, codes);
    return true;
}

/* False if an index is out of range. mb_read_block then finds which row has it. */
static MB_NOINLINE bool copy_dictionary_codes(const int32_t *known, const mb_chunk *chunk,
                                              size_t start, size_t count, int32_t *codes) {
    uint64_t rows[MB_BLOCK];
    bool nulls[MB_BLOCK];
    mb_read_nulls(chunk, start, count, nulls);
    if (!chunk->dictionary_size || mb_read_indices(chunk, start, count, nulls, rows) != MB_OK) {
        return false;
    }
    for (size_t i = 0; i < count; i++) {
        codes[i] = known[rows[i]] | -(int32_t)nulls[i];
    }
    return true;
}

static MB_NOINLINE mb_status read_and_code(const mb_assign_task *task, uint8_t *room, size_t row,
                                           size_t *count) {
    mb_key_block block;
    mb_scratch scratch;
    mb_scratch_init(&scratch);
    if (room) {
        mb_scratch_lend(&scratch, room);
    }
    mb_status status = mb_read_block(&task->column, row, row + *count, &scratch, &block);
    if (status == MB_OK) {
        *count = block.count;
        status = mb_code_block(task->coding, &block, task->codes + row);
    }
    mb_scratch_clear(&scratch);
    return status;
}

/* Moves `*row` past one block, or to the row that failed. */
static mb_status assign_block(const mb_assign_task *task, uint8_t *room, size_t *row, size_t end) {
    const mb_ring *ring = task->coding.ring;
    const mb_chunk *chunk = mb_column_chunk_of(&task->column, *row);
    const size_t start = *row - chunk->first_row;
    int32_t *codes = task->codes + *row;
    size_t count = mb_block_rows(chunk, *row, end);
    if (code_directly(task->coding, chunk, start, count, codes)) {
        *row += count;
        return MB_OK;
    }
    if (!task->dictionary_codes ||
        !copy_dictionary_codes(task->dictionary_codes, chunk, start, count, codes)) {
        const mb_status status = read_and_code(task, room, *row, &count);
        if (status != MB_OK) {
            return status;
        }
    }
    size_t good = count;
    const mb_status status =
        task->is_dictionary ? MB_OK : mb_check_codes(ring, codes, count, &good);
    *row += good;
    return status;
}

static uint64_t steps_for_a_row(const mb_assign_task *task) {
    const mb_column *column = &task->column;
    if (task->dictionary_codes) {
        return MB_QUICKEST_LOOKUP_STEPS;
    }
    return mb_steps_to_find_owner(task->coding.ring) *
           (1 + mb_column_row_size(column) / BYTES_FOR_ONE_LOOKUP + column->part_count);
}

void mb_assign_start(mb_assign_task *task) {
    const mb_column *column = &task->column;
    const uint64_t steps = steps_for_a_row(task);
    task->slice_rows = (size_t)((MOST_SLICE_ROWS * MB_QUICKEST_LOOKUP_STEPS + steps - 1) / steps);
    task->slices = (column->rows + task->slice_rows - 1) / task->slice_rows;
    atomic_init(&task->next_slice, 0);
    atomic_init(&task->first_failure, NO_FAILURE);
}

void mb_assign_cancel(mb_assign_task *task) { atomic_store(&task->next_slice, task->slices); }

/* Slices are taken in order and each is finished, so no earlier failure can be missed. */
static void record_failure(mb_assign_task *task, size_t row, mb_status status) {
    const uint64_t failure = (uint64_t)row << STATUS_BITS | status;
    uint64_t first = atomic_load(&task->first_failure);
    while (failure < first &&
           !atomic_compare_exchange_weak(&task->first_failure, &first, failure)) {
    }
    mb_assign_cancel(task);
}

bool mb_assign_slice(mb_assign_task *task, uint8_t *room) {
    const size_t slice = atomic_fetch_add(&task->next_slice, 1);
    if (slice >= task->slices) {
        return false;
    }
    size_t row = slice * task->slice_rows;
    const size_t end = MB_MIN(row + task->slice_rows, task->column.rows);
    mb_status status = MB_OK;
    while (row < end && status == MB_OK) {
        status = assign_block(task, room, &row, end);
    }
    if (status != MB_OK) {
        record_failure(task, row, status);
    }
    return true;
}

mb_status mb_assign_result(mb_assign_task *task, size_t *row) {
    const uint64_t failure = atomic_load(&task->first_failure);
    *row = (size_t)(failure >> STATUS_BITS);
    return failure == NO_FAILURE ? MB_OK : (mb_status)(failure % (1U << STATUS_BITS));
}
