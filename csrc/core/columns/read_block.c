/* Turns rows into keys: decodes dictionaries, and joins the parts of keys of several columns. */
#include "core/columns/read_block.h"

#include "core/util/text.h"

enum { MOST_JOINED_BYTES = 4 * MB_SCRATCH_BUDGET, SHORT_PIECE = 32 };

static MB_NOINLINE mb_status decode_indices(const mb_column *dictionary, const mb_chunk *chunk,
                                            size_t start, mb_scratch *scratch,
                                            mb_key_block *block) {
    uint64_t rows[MB_BLOCK];
    mb_status status = mb_read_indices(chunk, start, block->count, block->nulls, rows);
    if (status != MB_OK || chunk->dictionary_size == 0) { /* then every row is null */
        for (size_t i = 0; i < block->count; i++) {
            block->keys[i] = MB_TEXT("");
        }
        return status;
    }
    const mb_chunk *values = mb_column_chunk_of(dictionary, chunk->dictionary_start);
    if (values->rows < chunk->dictionary_size) { /* the values are in several chunks */
        for (size_t i = 0; i < block->count && status == MB_OK; i++) {
            status = mb_pick_keys(mb_column_chunk_of(dictionary, (size_t)rows[i]), &rows[i], 1,
                                  &block->nulls[i], scratch, &block->keys[i]);
        }
        return status;
    }
    for (size_t i = 0; values->binary_rows && i < block->count; i++) {
        block->binary[i] = values->binary_rows[rows[i]];
    }
    return mb_pick_keys(values, rows, block->count, block->nulls, scratch, block->keys);
}

static mb_status read_unjoined(const mb_column *column, size_t row, size_t end, mb_scratch *scratch,
                               mb_key_block *block) {
    const mb_chunk *chunk = mb_column_chunk_of(column, row);
    const size_t start = row - chunk->first_row;
    block->count = mb_block_rows(chunk, row, end);
    mb_read_nulls(chunk, start, block->count, block->nulls);
    if (chunk->binary_rows) {
        memcpy(block->binary, chunk->binary_rows + start, block->count);
    } else {
        memset(block->binary, chunk->binary, block->count);
    }
    return chunk->kind == MB_ROWS_INDICES
               ? decode_indices(column->dictionary, chunk, start, scratch, block)
               : mb_read_keys(chunk, start, &block->count, block->nulls, scratch, block->keys);
}

/* Reads a part into `piece`, and folds its nulls and its length into the joined `block`. */
static mb_status read_part(const mb_part *part, size_t row, mb_scratch *scratch,
                           mb_key_block *piece, mb_key_block *block) {
    mb_status status = read_unjoined(part->column, row, row + block->count, scratch, piece);
    size_t count = piece->count;
    const size_t most_taken = scratch->taken + MOST_JOINED_BYTES;
    for (size_t i = 0; part->as_repr && i < count && status == MB_OK; i++) {
        status = piece->binary[i] ? mb_bytes_repr(&piece->keys[i], scratch) : MB_OK;
        piece->binary[i] = false;
        count = scratch->taken > most_taken ? i + 1 : count;
    }
    for (size_t i = 0; i < count && status == MB_OK; i++) {
        block->nulls[i] |= piece->nulls[i];
        block->binary[i] |= piece->binary[i];
        const size_t size = block->keys[i].size + part->separator.size + piece->keys[i].size;
        block->keys[i].size = size;
        status = size < SIZE_MAX / 4 ? MB_OK : MB_NO_MEMORY;
    }
    block->count = count;
    return status;
}

/* Copies a short piece by two moves that overlap. To call memcpy for each would add a quarter to
 * `assign` of two joined columns. */
MB_INLINE uint8_t *append(uint8_t *out, mb_bytes piece) {
    const uint8_t *in = piece.data;
    const size_t size = piece.size;
    if (size > SHORT_PIECE) {
        memcpy(out, in, size);
    } else if (size >= 16) {
        memcpy(out, in, 16);
        memcpy(out + size - 16, in + size - 16, 16);
    } else if (size >= 8) {
        memcpy(out, in, 8);
        memcpy(out + size - 8, in + size - 8, 8);
    } else if (size >= 4) {
        memcpy(out, in, 4);
        memcpy(out + size - 4, in + size - 4, 4);
    } else if (size) {
        out[0] = in[0];
        out[size / 2] = in[size / 2];
        out[size - 1] = in[size - 1];
    }
    return out + size;
}

/* The block's keys have their sizes, and this gives them their bytes. */
static mb_status write_joined(const mb_column *column, const mb_key_block *pieces,
                              mb_scratch *scratch, mb_key_block *block) {
    size_t total = 0;
    size_t count = 0;
    while (count < block->count && total <= MOST_JOINED_BYTES) {
        total += block->keys[count++].size;
    }
    block->count = count;
    uint8_t *out = mb_scratch_take(scratch, total);
    if (!out) {
        return MB_NO_MEMORY;
    }
    uint8_t *ends[MB_BLOCK];
    for (size_t i = 0; i < count; out += block->keys[i++].size) {
        block->keys[i].data = ends[i] = out;
    }
    for (size_t part = 0; part < column->part_count; part++) {
        const mb_bytes separator = column->parts[part].separator;
        for (size_t i = 0; i < count; i++) {
            ends[i] = append(append(ends[i], separator), pieces[part].keys[i]);
        }
    }
    return MB_OK;
}

static MB_NOINLINE mb_status read_joined(const mb_column *column, size_t row, size_t end,
                                         mb_scratch *scratch, mb_key_block *block) {
    mb_key_block *pieces = mb_allocate(column->part_count, sizeof *pieces);
    mb_status status = pieces ? MB_OK : MB_NO_MEMORY;
    memset(block, 0, sizeof *block);
    block->count = MB_MIN(end - row, (size_t)MB_BLOCK);
    for (size_t part = 0; part < column->part_count && status == MB_OK; part++) {
        status = read_part(&column->parts[part], row, scratch, &pieces[part], block);
    }
    if (status == MB_OK) {
        status = write_joined(column, pieces, scratch, block);
    }
    mb_free(pieces);
    return status;
}

mb_status mb_read_block(const mb_column *column, size_t row, size_t end, mb_scratch *scratch,
                        mb_key_block *block) {
    /* After a failure, halve the block until the bad row is either outside it or alone in it. */
    for (size_t count = MB_MIN(end - row, (size_t)MB_BLOCK);; count /= 2) {
        const mb_status status = column->parts
                                     ? read_joined(column, row, row + count, scratch, block)
                                     : read_unjoined(column, row, row + count, scratch, block);
        if (MB_LIKELY(status == MB_OK) || status == MB_NO_MEMORY || count == 1) {
            return status;
        }
    }
}
