/* Converts the items of a list, tuple, object array or any iterable to blocks of keys. */
#include "binding/readers/iterable.h"

#include "binding/convert/arguments.h"

/* How many items ahead to fetch. It nearly halves `get_many` of a long, shuffled list. */
enum { PREFETCH_AHEAD = 24 };

typedef struct {
    const KeyConsumer *consumer;
    PyObject *iterable;
    const Py_buffer *array;
    PyObject *iterator; /* NULL if the items are read by index */
    Py_ssize_t next;
    PyObject *known_null; /* the last missing value, since a column usually repeats one */
    size_t held_count;
    mb_key_block block;
    PyObject *held[MB_BLOCK];
    mb_scratch scratch;
} ObjectReader;

bool check_keys(const ModuleState *state, PyObject *keys, const char *name) {
    if (PyList_CheckExact(keys) || PyTuple_CheckExact(keys)) {
        return true;
    }
    PyObject *none = call_helper(state, "check_keys", keys);
    Py_XDECREF(none);
    return none && check_collection(keys, name);
}

/* Where the items are now. Ask again after any Python code, which may have resized a list. */
typedef struct {
    const char *first;
    Py_ssize_t stride, length;
} Items;

static Items items_of(const ObjectReader *reader) {
    const Py_buffer *array = reader->array;
    if (array) {
        return (Items){array->buf, array->strides[0], array->shape[0]};
    }
    return (Items){(const char *)PySequence_Fast_ITEMS(reader->iterable), sizeof(PyObject *),
                   PySequence_Fast_GET_SIZE(reader->iterable)};
}

MB_INLINE PyObject *item_at(Items items, Py_ssize_t index) {
    PyObject *item;
    memcpy((void *)&item, items.first + index * items.stride, sizeof(PyObject *));
    return MB_LIKELY(item) ? item : Py_None; /* NumPy reads NULL as None */
}

MB_INLINE void clear_flags(mb_key_block *block, size_t count) {
    memset(block->binary, false, count);
    memset(block->nulls, false, count);
}

MB_INLINE bool is_known_null(const ObjectReader *reader, PyObject *item) {
    return (item == Py_None || item == reader->known_null) && !reader->consumer->refuses_nulls;
}

/* Takes no references, so it stops before the first item whose conversion may run Python code. */
static bool read_borrowed_block(ObjectReader *reader) {
    const Items items = items_of(reader);
    const Py_ssize_t start = reader->next;
    const Py_ssize_t end = MB_MIN(items.length, start + MB_BLOCK);
    Py_ssize_t index = start;
    clear_flags(&reader->block, (size_t)MB_MAX(end - start, 0));
    for (mb_bytes *key = reader->block.keys; index < end; index++, key++) {
        if (index + PREFETCH_AHEAD < items.length) {
            const char *later = (const char *)item_at(items, index + PREFETCH_AHEAD);
            MB_PREFETCH(later);
            MB_PREFETCH(later + 64);
        }
        PyObject *item = item_at(items, index);
        if (read_ascii_key(item, key)) {
            continue;
        }
        if (is_known_null(reader, item)) {
            *key = MB_TEXT("");
            reader->block.nulls[index - start] = true;
            continue;
        }
        KeyResult result = mb_scratch_is_full(&reader->scratch)
                               ? KEY_NOT_SIMPLE
                               : read_simple_key(&unspelt, item, &reader->scratch, key);
        if (result == KEY_FAILED) {
            reader->block.count = (size_t)(index - start);
            return false;
        }
        if (result == KEY_NOT_SIMPLE) {
            break;
        }
        reader->block.binary[index - start] = PyBytes_CheckExact(item);
    }
    reader->block.count = (size_t)(index - start);
    reader->next = index;
    return true;
}

/* A new reference, or NULL at the end or with an exception. */
static PyObject *next_item(ObjectReader *reader) {
    if (reader->iterator) {
        return PyIter_Next(reader->iterator);
    }
    Items items = items_of(reader);
    return reader->next < items.length ? Py_NewRef(item_at(items, reader->next++)) : NULL;
}

/* 1 if the item is a missing value that the consumer takes, or -1 with an exception. */
static int is_new_null(ObjectReader *reader, PyObject *item) {
    if (reader->consumer->refuses_nulls) {
        return 0;
    }
    PyObject *answer = call_helper(reader->consumer->state, "is_null", item);
    const int null = answer ? answer == Py_True : -1;
    Py_XDECREF(answer);
    if (null > 0) {
        Py_XSETREF(reader->known_null, Py_NewRef(item));
    }
    return null;
}

/* After an item failed as a key: true, and no exception, if it is a missing value. */
static bool failed_as_null(ObjectReader *reader, PyObject *item) {
    if (!PyErr_ExceptionMatches(PyExc_TypeError)) {
        return false;
    }
    PyObject *type;
    PyObject *value;
    PyObject *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    const int null = is_new_null(reader, item);
    if (null == 0) {
        PyErr_Restore(type, value, traceback);
    } else {
        Py_XDECREF(type);
        Py_XDECREF(value);
        Py_XDECREF(traceback);
    }
    return null > 0;
}

static bool read_held_item(ObjectReader *reader, PyObject *item, size_t row) {
    const KeyConsumer *consumer = reader->consumer;
    mb_key_block *block = &reader->block;
    mb_bytes *key = &block->keys[row];
    if (read_ascii_key(item, key)) {
        return true;
    }
    /* No float is a key, and each NaN may be a new object, so ask before wording an error. */
    const int null = is_known_null(reader, item) ? 1
                     : PyFloat_CheckExact(item)  ? is_new_null(reader, item)
                                                 : 0;
    if (null == 0 && read_unspelt_key(consumer->state, consumer->rule, item, &reader->scratch, key,
                                      &block->binary[row])) {
        return true;
    }
    *key = MB_TEXT("");
    block->nulls[row] = true;
    return null == 0 ? failed_as_null(reader, item) : null > 0;
}

static bool read_held_block(ObjectReader *reader) {
    clear_flags(&reader->block, MB_BLOCK);
    while (reader->block.count < MB_BLOCK && !mb_scratch_is_full(&reader->scratch)) {
        PyObject *item = next_item(reader);
        if (!item) {
            return !PyErr_Occurred();
        }
        reader->held[reader->held_count++] = item;
        if (!read_held_item(reader, item, reader->block.count)) {
            return false;
        }
        reader->block.count++;
    }
    return true;
}

/* The block is empty at the end. */
static bool read_block(ObjectReader *reader) {
    reader->block.count = 0;
    if (MAY_BORROW_ITEMS && !reader->iterator && !read_borrowed_block(reader)) {
        return false;
    }
    return reader->block.count > 0 || read_held_block(reader);
}

static void drop_block(ObjectReader *reader) {
    while (reader->held_count) {
        Py_DECREF(reader->held[--reader->held_count]);
    }
    mb_scratch_clear(&reader->scratch);
}

bool read_iterable(const KeyConsumer *consumer, PyObject *iterable, const Py_buffer *array) {
    const bool in_place = array || PyList_CheckExact(iterable);
    const bool indexed = PyTuple_CheckExact(iterable) || (MAY_BORROW_ITEMS && in_place);
    /* On the heap, since the iterable's own code may recurse on top of this frame. It is kept for
     * the next call, since to allocate it adds a third to `get_many` of 3 keys, and a seventh
     * for 10. */
    ObjectReader *reader = atomic_exchange(&consumer->state->spare_reader, NULL);
    reader = reader ? reader : mb_allocate(1, sizeof *reader);
    if (!reader) {
        return PyErr_NoMemory();
    }
    memset(reader, 0, offsetof(ObjectReader, block));
    mb_scratch_init(&reader->scratch);
    reader->consumer = consumer;
    reader->iterable = iterable;
    reader->array = array;
    reader->iterator = indexed ? NULL : PyObject_GetIter(iterable);
    bool fine = indexed || reader->iterator;
    bool more = true;
    for (size_t row = 0; fine && more; row += reader->block.count) {
        fine = read_block(reader) || note_row(consumer->first_row + row + reader->block.count);
        more = reader->block.count > 0;
        fine = fine && (!more || deliver_block(consumer, &reader->block, row));
        drop_block(reader);
        more = more && !(indexed && reader->next >= items_of(reader).length);
    }
    Py_XDECREF(reader->iterator);
    Py_XDECREF(reader->known_null);
    mb_free(atomic_exchange(&consumer->state->spare_reader, reader));
    return fine;
}
