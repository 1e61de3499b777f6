/* Opens a column, and keeps its memory alive until it is closed. */
#ifndef MOBIUS_COLUMN_H
#define MOBIUS_COLUMN_H

#include "binding/readers/consumer.h"

#include "binding/readers/arrow.h"
#include "core/columns/key_store.h"

/* Either Python objects, or a column in memory. Start it as all zeros, and close it whatever
 * happened. */
typedef struct Source {
    PyObject *iterable; /* if `values` is open too, that is its own buffer of objects */
    size_t length;      /* of an iterable that cannot say it itself, if known */
    mb_column column;

    /* What those point into. */
    PyObject *expanded;
    Py_buffer values, mask;
    ArrowHoldings arrow;
    mb_key_store store;
    struct Source *children; /* the categories, or the parts of a joined key */
    size_t child_count;
    mb_part *parts;
} Source;

/* `reader` is what mobius._keys.columns chose, and outlives the source. The consumer gets no block
 * yet, but says how objects are spelt. False with an exception. */
bool open_source(const KeyConsumer *consumer, Source *source, PyObject *reader);
void close_source(Source *source);

/* For an iterable this is only a hint. -1 with an exception. */
Py_ssize_t expected_rows(const Source *source);

/* For a source that has an iterable. False with an exception. */
bool read_objects(const KeyConsumer *consumer, const Source *source);

/* Hands every row to the consumer, on the calling thread. False with an exception. */
bool read_source(const KeyConsumer *consumer, const Source *source);
/* The same, for a `reader` that mobius._keys.columns chose: it opens and closes the source. */
bool read_column(const KeyConsumer *consumer, PyObject *reader);

#endif
