#include "core/analysis/traffic.h"

#include <math.h>

/* Four sums at once, since each addition would wait for the one before. */
static double sum_of(const double *sizes, size_t count) {
    double sums[4] = {0};
    size_t i = 0;
    for (; i + 4 <= count; i += 4) {
        for (size_t lane = 0; lane < 4; lane++) {
            sums[lane] += sizes[i + lane];
        }
    }
    for (; i < count; i++) {
        sums[0] += sizes[i];
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

size_t mb_traffic_fill(mb_traffic *traffic, const mb_key_block *block, const void *sizes,
                       mb_totals *totals) {
    const size_t count = block->count;
    const uint64_t first_row = totals->rows;
    traffic->block = block;
    for (size_t i = 0; i < count; i++) {
        traffic->rows[i] = first_row + i;
        traffic->sizes[i] = 1;
    }
    if (sizes) {
        memcpy(traffic->sizes, sizes, count * sizeof(double));
    }
    if (memchr(block->nulls, true, count)) {
        for (size_t i = 0; i < count; i++) {
            totals->nulls += block->nulls[i];
            traffic->sizes[i] = block->nulls[i] ? 0 : traffic->sizes[i];
        }
    }
    totals->rows += count;
    totals->size += sum_of(traffic->sizes, count);
    size_t good = sizes ? 0 : count;
    while (good < count && mb_is_size(traffic->sizes[good])) {
        good++;
    }
    return good;
}

static bool respells(const mb_ring *ring) {
    return ring && ring->options.layout->spelling != MB_AS_GIVEN;
}

bool mb_binary_matters(const mb_ring *first, const mb_ring *second) {
    return respells(first) || respells(second);
}

mb_status mb_locate_keys(const mb_ring *ring, const mb_key_block *block, mb_scratch *scratch,
                         mb_bytes *keys, uint64_t *positions) {
    const mb_status status = mb_spell_block(ring->options.layout, block, scratch, keys);
    if (status == MB_OK) {
        mb_ring_positions(ring, keys, block->count, positions);
    }
    return status;
}

size_t mb_count_cells(const mb_ring *ring) {
    return ring->scheme->slots ? ring->slots : ring->scheme->has_arcs ? ring->table.extent : 0;
}

static mb_status find_arcs(const mb_ring *ring, const mb_key_block *block, uint32_t *cells) {
    mb_bytes keys[MB_BLOCK];
    uint64_t positions[MB_BLOCK];
    mb_scratch scratch;
    mb_scratch_init(&scratch);
    const mb_status status = mb_locate_keys(ring, block, &scratch, keys, positions);
    mb_scratch_clear(&scratch);
    for (size_t i = 0; i < block->count && status == MB_OK; i++) {
        cells[i] = (uint32_t)mb_table_find(&ring->table, positions[i]);
    }
    return status;
}

mb_status mb_add_cell_loads(const mb_ring *ring, const mb_traffic *traffic, double *loads) {
    const mb_key_block *block = traffic->block;
    const size_t count = block->count;
    uint32_t cells[MB_BLOCK] = {0};
    const mb_status status =
        ring->scheme->slots ? mb_block_slots(ring, block, cells) : find_arcs(ring, block, cells);
    for (size_t i = 0; i < count && status == MB_OK; i++) {
        loads[cells[i]] += traffic->sizes[i];
    }
    return status;
}

#define EACH_NUMBER_FORMAT(X)                                                                      \
    X('c', int8_t)                                                                                 \
    X('C', uint8_t)                                                                                \
    X('s', int16_t)                                                                                \
    X('S', uint16_t)                                                                               \
    X('i', int32_t)                                                                                \
    X('I', uint32_t)                                                                               \
    X('l', int64_t)                                                                                \
    X('L', uint64_t)                                                                               \
    X('f', float)                                                                                  \
    X('g', double)

#define LIST_FORMAT(letter, type) letter,

char mb_arrow_number_format(const struct ArrowSchema *schema) {
    static const char letters[] = {EACH_NUMBER_FORMAT(LIST_FORMAT) '\0'};
    const char *format = schema->release && !schema->dictionary ? schema->format : NULL;
    if (format && strlen(format) == 1 && strchr(letters, *format)) {
        return *format;
    }
    return 0;
}

#define READ_FORMAT(letter, type)                                                                  \
    case letter:                                                                                   \
        for (size_t i = 0; i < count; i++) {                                                       \
            type number;                                                                           \
            memcpy(&number, values + (offset + i) * sizeof number, sizeof number);                 \
            sizes[i] = (double)number;                                                             \
        }                                                                                          \
        break;

mb_status mb_arrow_read_sizes(char format, const struct ArrowArray *array, double *sizes) {
    if (array->length == 0) {
        return MB_OK;
    }
    if (!array->release || array->offset < 0 || array->n_buffers != 2 || !array->buffers ||
        !array->buffers[1] || (array->null_count > 0 && !array->buffers[0])) {
        return MB_DAMAGED_COLUMN;
    }
    const size_t count = (size_t)array->length;
    const size_t offset = (size_t)array->offset;
    const uint8_t *validity = array->null_count ? array->buffers[0] : NULL;
    const uint8_t *values = array->buffers[1];
    switch (format) {
        EACH_NUMBER_FORMAT(READ_FORMAT)
    default:
        return MB_UNSUPPORTED_COLUMN;
    }
    for (size_t i = 0, bit = offset; validity && i < count; i++, bit++) {
        sizes[i] = validity[bit / 8] >> (bit % 8) & 1 ? sizes[i] : (double)NAN;
    }
    return MB_OK;
}
