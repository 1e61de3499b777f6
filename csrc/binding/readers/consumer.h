/* The consumer that the readers of lists and columns hand their blocks of keys to. */
#ifndef MOBIUS_CONSUMER_H
#define MOBIUS_CONSUMER_H

#include "binding/runtime/state.h"

#include "binding/convert/keys.h"
#include "core/columns/key_block.h"

/* Receives every row, a block at a time and in order. */
typedef struct {
    ModuleState *state;
    bool (*visit)(void *context, const mb_key_block *block); /* false with an exception */
    void *context;
    StrRule rule;
    bool refuses_nulls; /* a missing value is then a TypeError */
    uint64_t first_row; /* errors number the rows from this */
    /* Optional: if `visit` fails on a block with a key that this ring refuses, the error names the
     * key's row. */
    const mb_ring *ring;
} KeyConsumer;

/* Hands over a block whose first key is in `row`, and lets other threads run after all but the
 * first. False with an exception. */
bool deliver_block(const KeyConsumer *consumer, const mb_key_block *block, size_t row);

/* Adds the row to the pending exception, if that is one that a bad key raises. Returns false. */
bool note_row(uint64_t row);

#endif
