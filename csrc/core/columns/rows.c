/* Decodes the rows of each kind of chunk into keys. */
#include "core/columns/rows.h"

#include "core/hash/xxh3.h"
#include "core/util/decimal.h"
#include "core/util/text.h"

enum { BYTES_AHEAD = 4096 };

MB_INLINE const uint8_t *row_at(const mb_chunk *chunk, size_t row) {
    return chunk->values + (ptrdiff_t)row * chunk->stride;
}

/* In this machine's byte order, and at any alignment. */
MB_INLINE uint64_t load_unsigned(const uint8_t *source, size_t width) {
    uint64_t value = 0;
    memcpy((uint8_t *)&value + (MB_BIG_ENDIAN ? sizeof value - width : 0), source, width);
    return value;
}

/* False, with an empty key, if the view points outside its buffer. Whether a key lies in the view
 * itself is often a coin toss, so no branch depends on it. */
MB_INLINE bool read_view(const mb_chunk *chunk, const uint8_t *view, mb_bytes *key) {
    const uint64_t size = load_unsigned(view, 4);
    /* All ones if the key is in a buffer, and 0 if it is in the view. */
    const uint64_t apart = 0 - (uint64_t)(size > LONGEST_INLINE_VIEW);
    const uint64_t buffer = load_unsigned(view + 8, 4) & apart;
    const uint64_t offset = load_unsigned(view + 12, 4);
    if (MB_UNLIKELY(buffer >= chunk->buffer_count ||
                    (int64_t)((offset + size) & apart) > chunk->buffer_sizes[buffer])) {
        *key = (mb_bytes){view + 4, apart ? 0 : (size_t)size};
        return !apart;
    }
    const uintptr_t in_buffer = (uintptr_t)chunk->buffers[buffer] + (uintptr_t)offset;
    const uintptr_t start =
        (uintptr_t)mb_if_below(LONGEST_INLINE_VIEW, size, in_buffer, (uintptr_t)(view + 4));
    *key = (mb_bytes){(const uint8_t *)start, (size_t)size}; // NOLINT(performance-no-int-to-ptr)
    return true;
}

/* The key between two offsets. False if they are out of order or out of bounds. */
MB_INLINE bool read_between(mb_bytes data, const uint8_t *offsets, size_t width, mb_bytes *key) {
    const uint64_t begin = load_unsigned(offsets, width);
    const uint64_t end = load_unsigned(offsets + width, width);
    if (MB_UNLIKELY(end < begin || end > data.size)) {
        return false;
    }
    *key = (mb_bytes){data.data + begin, (size_t)(end - begin)};
    return true;
}

MB_INLINE bool is_null_at(const mb_chunk *chunk, size_t row) {
    const size_t bit = chunk->validity_offset + row;
    return chunk->validity ? !(chunk->validity[bit / 8] >> (bit % 8) & 1)
           : chunk->mask   ? chunk->mask[(ptrdiff_t)row * chunk->mask_stride] != 0
                           : chunk->kind == MB_ROWS_NULL;
}

/* Byte i of the result is bit i of `bits`. */
MB_INLINE uint64_t spread_bits(uint8_t bits) {
    const uint64_t ones = UINT64_C(0x0101010101010101);
    return ((bits * ones & UINT64_C(0x8040201008040201)) + 0x7F * ones) >> 7 & ones;
}

void mb_read_nulls(const mb_chunk *chunk, size_t start, size_t count, bool *nulls) {
    const mb_chunk local = *chunk;
    if (!local.validity && !local.mask) {
        memset(nulls, local.kind == MB_ROWS_NULL, count);
        return;
    }
    size_t i = 0;
    for (const size_t bit = local.validity_offset + start; local.validity && i + 8 < count;
         i += 8) {
        const uint8_t *pair = local.validity + (bit + i) / 8;
        const uint8_t valid = (uint8_t)((pair[0] | pair[1] << 8) >> bit % 8);
        mb_store_le64((uint8_t *)nulls + i, spread_bits((uint8_t)~valid));
    }
    for (; i < count; i++) {
        nulls[i] = is_null_at(&local, start + i);
    }
}

/* The size that a row says it has. It is not checked, so use it only for an estimate. */
static uint32_t claimed_size(const mb_chunk *chunk, size_t row) {
    const uint8_t *start = row_at(chunk, row);
    if (chunk->kind == MB_ROWS_OFFSETS) {
        return (uint32_t)(load_unsigned(start + chunk->width, chunk->width) -
                          load_unsigned(start, chunk->width));
    }
    return (uint32_t)(chunk->kind == MB_ROWS_VIEWS ? load_unsigned(start, 4) : chunk->width);
}

static size_t sampled_row_size(const mb_column *column) {
    const size_t samples = MB_MIN(column->rows, 4);
    uint64_t total = 0;
    for (size_t i = 0; i < samples; i++) {
        const size_t row = column->rows / samples * i;
        const mb_chunk *chunk = mb_column_chunk_of(column, row);
        const bool null = is_null_at(chunk, row - chunk->first_row);
        total += null ? 0 : claimed_size(chunk, row - chunk->first_row);
    }
    return samples ? (size_t)(total / samples) : 0;
}

size_t mb_column_row_size(const mb_column *column) {
    size_t size = sampled_row_size(column->dictionary ? column->dictionary : column);
    for (size_t i = 0; i < column->part_count; i++) {
        const mb_column *part = column->parts[i].column;
        size += column->parts[i].separator.size +
                sampled_row_size(part->dictionary ? part->dictionary : part);
    }
    return size;
}

MB_INLINE void load_integers(const mb_chunk *chunk, size_t start, size_t count, size_t width,
                             uint64_t *values) {
    const uint8_t *first = row_at(chunk, start);
    const ptrdiff_t stride = chunk->stride;
    const uint64_t sign = (uint64_t)chunk->is_signed << (8 * width - 1);
    const bool swapped = chunk->swapped;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = load_unsigned(first + (ptrdiff_t)i * stride, width);
        if (MB_UNLIKELY(swapped)) {
            value = mb_swap64(value) >> (64 - 8 * width);
        }
        values[i] = (value ^ sign) - sign;
    }
}

static void count_through(const mb_chunk *chunk, size_t start, size_t count, uint64_t *values) {
    const uint64_t step = chunk->step;
    uint64_t value = chunk->first + start * step;
    for (size_t i = 0; i < count; i++, value += step) {
        values[i] = value;
    }
}

void mb_read_integers(const mb_chunk *chunk, size_t start, size_t count, uint64_t *values) {
    if (chunk->kind == MB_ROWS_RANGE) {
        count_through(chunk, start, count, values);
        return;
    }
    if (chunk->width == 8 && chunk->stride == 8 && !chunk->swapped) {
        memcpy(values, row_at(chunk, start), 8 * count);
        return;
    }
    switch (chunk->width) {
    case 1:
        load_integers(chunk, start, count, 1, values);
        break;
    case 2:
        load_integers(chunk, start, count, 2, values);
        break;
    case 4:
        load_integers(chunk, start, count, 4, values);
        break;
    default:
        load_integers(chunk, start, count, 8, values);
    }
}

mb_status mb_read_indices(const mb_chunk *chunk, size_t start, size_t count, bool *nulls,
                          uint64_t *rows) {
    const uint64_t first = chunk->dictionary_start;
    const uint64_t size = chunk->dictionary_size;
    mb_read_integers(chunk, start, count, rows);
    for (size_t i = 0; i < count; i++) {
        if (MB_LIKELY(rows[i] < size)) {
            rows[i] += first;
        } else if (nulls[i] || (chunk->minus_one_is_null && rows[i] == UINT64_MAX)) {
            nulls[i] = true;
            rows[i] = 0;
        } else {
            return MB_DAMAGED_COLUMN;
        }
    }
    return MB_OK;
}

MB_INLINE mb_status read_offsets(const mb_chunk *chunk, size_t start, size_t count, size_t width,
                                 mb_bytes *keys) {
    const uint8_t *offsets = row_at(chunk, start);
    const mb_bytes data = chunk->data;
    MB_UNROLL
    for (size_t i = 0; i < count; i++) {
        mb_prefetch_past(offsets + i * width, BYTES_AHEAD);
        if (MB_UNLIKELY(!read_between(data, offsets + i * width, width, &keys[i]))) {
            return MB_DAMAGED_COLUMN;
        }
    }
    return MB_OK;
}

/* The view of a null row may hold anything. */
static mb_status read_views(const mb_chunk *chunk, size_t start, size_t count, const bool *nulls,
                            mb_bytes *keys) {
    const mb_chunk local = *chunk;
    const uint8_t *view = row_at(chunk, start);
    MB_UNROLL
    for (size_t i = 0; i < count; i++, view += VIEW_BYTES) {
        mb_prefetch_past(view, BYTES_AHEAD);
        if (MB_UNLIKELY(!read_view(&local, view, &keys[i])) && !nulls[i]) {
            return MB_DAMAGED_COLUMN;
        }
    }
    return MB_OK;
}

MB_INLINE mb_bytes without_padding(const uint8_t *row, size_t size) {
    for (; size >= 8; size -= 8) {
        uint64_t last = mb_load_le64(row + size - 8);
        if (last) {
            return (mb_bytes){row, size - mb_leading_zeros(last) / 8};
        }
    }
    while (size && row[size - 1] == 0) {
        size--;
    }
    return (mb_bytes){row, size};
}

/* Whether the code points were all ASCII. Compilers turn this loop into vector code. */
static bool narrow_to_ascii(const uint8_t *restrict source, size_t count, uint8_t *restrict out) {
    uint32_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        uint32_t point;
        memcpy(&point, source + 4 * i, sizeof point);
        bits |= point;
        out[i] = (uint8_t)point;
    }
    return bits < 0x80;
}

/* The usual NumPy text column, contiguous and all ASCII, is narrowed many rows at a time. */
static bool read_ascii_ucs4(const mb_chunk *chunk, size_t start, size_t *count, mb_scratch *scratch,
                            mb_bytes *keys) {
    const size_t length = chunk->width / 4;
    const size_t rows = MB_MIN(*count, MB_SCRATCH_BUDGET / MB_MAX(length, 1));
    if (chunk->swapped || chunk->stride != (ptrdiff_t)chunk->width || rows == 0) {
        return false;
    }
    uint8_t *narrow = mb_scratch_take(scratch, rows * length);
    if (!narrow) {
        return false;
    }
    if (!narrow_to_ascii(row_at(chunk, start), rows * length, narrow)) {
        mb_scratch_give_back(scratch, rows * length);
        return false;
    }
    for (size_t i = 0; i < rows; i++) {
        keys[i] = without_padding(narrow + i * length, length);
    }
    *count = rows;
    return true;
}

static mb_status encode_ucs4(const mb_chunk *chunk, size_t row, mb_scratch *scratch,
                             mb_bytes *key) {
    const uint8_t *points = row_at(chunk, row);
    size_t length = (without_padding(points, chunk->width).size + 3) / 4;
    if (chunk->swapped) {
        uint8_t *native = mb_scratch_take(scratch, 4 * length);
        if (!native) {
            return MB_NO_MEMORY;
        }
        for (size_t i = 0; i < length; i++) {
            mb_store_le32(native + 4 * i, mb_swap32(mb_load_le32(points + 4 * i)));
        }
        points = native;
    }
    return mb_utf8(points, length, 4, scratch, key);
}

static mb_status read_ucs4(const mb_chunk *chunk, size_t start, size_t *count, const bool *nulls,
                           mb_scratch *scratch, mb_bytes *keys) {
    if (read_ascii_ucs4(chunk, start, count, scratch, keys)) {
        return MB_OK;
    }
    mb_status status = MB_OK;
    const size_t most_taken = scratch->taken + MB_SCRATCH_BUDGET - 1024;
    size_t i = 0;
    for (; i < *count && status == MB_OK && scratch->taken <= most_taken; i++) {
        keys[i] = MB_TEXT("");
        status = nulls[i] ? MB_OK : encode_ucs4(chunk, start + i, scratch, &keys[i]);
    }
    *count = i;
    return status;
}

static mb_status spell_integers(const uint64_t *values, size_t count, bool is_signed,
                                mb_scratch *scratch, mb_bytes *keys) {
    uint8_t *room = mb_scratch_take(scratch, count * MB_DECIMAL_ROOM);
    if (!room) {
        return MB_NO_MEMORY;
    }
    mb_decimals(values, count, is_signed, room, keys);
    return MB_OK;
}

static mb_status read_decimals(const mb_chunk *chunk, size_t start, size_t count,
                               mb_scratch *scratch, mb_bytes *keys) {
    uint64_t values[MB_BLOCK];
    mb_read_integers(chunk, start, count, values);
    return spell_integers(values, count, chunk->is_signed, scratch, keys);
}

static mb_status read_uuids(const mb_chunk *chunk, size_t start, size_t count, mb_scratch *scratch,
                            mb_bytes *keys) {
    uint8_t *room = mb_scratch_take(scratch, count * MB_UUID_ROOM);
    if (!room) {
        return MB_NO_MEMORY;
    }
    for (size_t i = 0; i < count; i++) {
        const uint8_t *row = row_at(chunk, start + i);
        keys[i] = mb_uuid_text(mb_swap64(mb_load_le64(row)), mb_swap64(mb_load_le64(row + 8)),
                               room + i * MB_UUID_ROOM);
    }
    return MB_OK;
}

mb_status mb_read_keys(const mb_chunk *chunk, size_t start, size_t *count, const bool *nulls,
                       mb_scratch *scratch, mb_bytes *keys) {
    const mb_chunk local = *chunk;
    const size_t rows = *count;
    switch (chunk->kind) {
    case MB_ROWS_OFFSETS:
        return chunk->width == 4 ? read_offsets(chunk, start, rows, 4, keys)
                                 : read_offsets(chunk, start, rows, 8, keys);
    case MB_ROWS_VIEWS:
        return read_views(chunk, start, rows, nulls, keys);
    case MB_ROWS_UCS4:
        return read_ucs4(chunk, start, count, nulls, scratch, keys);
    case MB_ROWS_UUID:
        return read_uuids(chunk, start, rows, scratch, keys);
    case MB_ROWS_INTEGERS:
    case MB_ROWS_RANGE:
        return read_decimals(chunk, start, rows, scratch, keys);
    case MB_ROWS_PADDED:
        for (size_t i = 0; i < rows; i++) {
            keys[i] = without_padding(row_at(&local, start + i), local.width);
        }
        return MB_OK;
    case MB_ROWS_NULL:
    case MB_ROWS_FIXED:
        for (size_t i = 0; i < rows; i++) {
            keys[i] = (mb_bytes){row_at(&local, start + i), local.width};
        }
        return MB_OK;
    case MB_ROWS_INDICES:
    case MB_ROWS_JOINED:
        break;
    }
    return MB_UNSUPPORTED_COLUMN;
}

mb_status mb_pick_keys(const mb_chunk *chunk, const uint64_t *rows, size_t count, bool *nulls,
                       mb_scratch *scratch, mb_bytes *keys) {
    const mb_chunk local = *chunk;
    const bool integers = local.kind == MB_ROWS_INTEGERS || local.kind == MB_ROWS_RANGE;
    uint64_t values[MB_BLOCK];
    mb_status status = MB_OK;
    for (size_t i = 0; i < count && status == MB_OK; i++) {
        const size_t row = (size_t)rows[i] - local.first_row;
        nulls[i] = nulls[i] || is_null_at(&local, row);
        if (nulls[i]) {
            keys[i] = MB_TEXT("");
            values[i] = 0;
        } else if (local.kind == MB_ROWS_OFFSETS) {
            status = local.width == 4 ? read_offsets(&local, row, 1, 4, &keys[i])
                                      : read_offsets(&local, row, 1, 8, &keys[i]);
        } else if (local.kind == MB_ROWS_VIEWS) {
            status = read_view(&local, row_at(&local, row), &keys[i]) ? MB_OK : MB_DAMAGED_COLUMN;
        } else if (integers) {
            mb_read_integers(chunk, row, 1, &values[i]);
        } else {
            status = mb_read_keys(chunk, row, &(size_t){1}, &nulls[i], scratch, &keys[i]);
        }
    }
    return integers ? spell_integers(values, count, local.is_signed, scratch, keys) : status;
}
