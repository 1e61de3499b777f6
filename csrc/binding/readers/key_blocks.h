/* Hands every row of any column to a consumer, in blocks of keys. */
#ifndef MOBIUS_KEY_BLOCKS_H
#define MOBIUS_KEY_BLOCKS_H

#include "binding/readers/column.h"

/* False with an exception. */
bool read_source(const KeyConsumer *consumer, const Source *source);
/* The same, for a `reader` that mobius._keys.columns chose: it opens and closes the source. */
bool read_column(const KeyConsumer *consumer, PyObject *reader);

#endif
