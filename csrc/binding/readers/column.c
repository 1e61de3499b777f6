/* Opens the column that mobius._keys.columns describes: a buffer, a range, Arrow data, categories,
 * joined columns or Python objects. It can also hand the keys to a consumer, in blocks. */
#include "binding/readers/column.h"

#include "binding/convert/arguments.h"
#include "binding/readers/iterable.h"
#include "binding/runtime/errors.h"
#include "core/columns/read_block.h"

/* A reader is (kind, first, second). These numbers are also in mobius._keys.columns. */
enum {
    OBJECTS,      /* an iterable, and its length if it cannot say that itself, or else None */
    BUFFER,       /* an exporter, and a mask or None */
    ARROW_ARRAY,  /* the two capsules */
    ARROW_STREAM, /* the capsule */
    CATEGORIES,   /* (an exporter of indices with -1 for null, the reader of their values), and
                     the library's own column */
    RANGE,        /* (first, step, rows) of signed 64-bit integers, the first two modulo 2^64 */
    JOINED,       /* a tuple of readers, and a tuple of the bytes that go before each */
};

typedef struct {
    int kind;
    PyObject *first, *second;
} Reading;

/* The type letter of a buffer's format, as the struct module has them. */
static char item_code(const Py_buffer *view) {
    size_t length = view->format ? strlen(view->format) : 0;
    return length ? view->format[length - 1] : 'B';
}

static bool read_item_format(const Py_buffer *view, mb_chunk *chunk) {
    const char *format = view->format ? view->format : "B";
    const char code = item_code(view);
    const size_t width = (size_t)view->itemsize;
    chunk->width = width;
    chunk->swapped = MB_BIG_ENDIAN ? *format == '<' : *format == '>' || *format == '!';
    format += strspn(format, "@=<>!");
    if (code == 's' || code == 'w') {
        chunk->kind = code == 's' ? MB_ROWS_PADDED : MB_ROWS_UCS4;
        chunk->binary = code == 's';
        return format[strspn(format, "0123456789")] == code && (code == 's' || width % 4 == 0);
    }
    chunk->kind = MB_ROWS_INTEGERS;
    chunk->is_signed = strchr("bhilqn", code);
    return strlen(format) == 1 && strchr("bhilqnBHILQN", code) &&
           (width == 1 || width == 2 || width == 4 || width == 8);
}

static bool get_row_buffer(PyObject *exporter, Py_buffer *view) {
    if (PyObject_GetBuffer(exporter, view, PyBUF_RECORDS_RO) < 0) {
        view->obj = NULL;
        return false;
    }
    if (view->ndim != 1 || !view->shape || !view->strides) {
        PyErr_SetString(PyExc_TypeError, "the column must have one dimension");
        return false;
    }
    return true;
}

static bool open_buffer(const ModuleState *state, Source *source, PyObject *values,
                        PyObject *mask) {
    if (!get_row_buffer(values, &source->values)) {
        return false;
    }
    if (source->values.format && strcmp(source->values.format, "O") == 0 && mask == Py_None) {
        source->iterable = values;
        return true;
    }
    mb_chunk chunk = {.rows = (size_t)source->values.shape[0],
                      .values = source->values.buf,
                      .stride = source->values.strides[0]};
    if (!read_item_format(&source->values, &chunk)) {
        return status_is_ok(state, MB_UNSUPPORTED_COLUMN);
    }
    if (mask != Py_None) {
        if (!get_row_buffer(mask, &source->mask)) {
            return false;
        }
        if (source->mask.itemsize != 1 || source->mask.shape[0] != source->values.shape[0]) {
            return status_is_ok(state, MB_DAMAGED_COLUMN);
        }
        chunk.mask = source->mask.buf;
        chunk.mask_stride = source->mask.strides[0];
    }
    return status_is_ok(state, mb_column_append(&source->column, chunk));
}

static bool open_range(const ModuleState *state, Source *source, PyObject *range) {
    unsigned long long first;
    unsigned long long step;
    Py_ssize_t count;
    if (!PyArg_ParseTuple(range, "KKn", &first, &step, &count)) {
        return false;
    }
    const mb_chunk chunk = {.kind = MB_ROWS_RANGE,
                            .is_signed = true,
                            .rows = (size_t)count,
                            .values = MB_TEXT("").data,
                            .first = first,
                            .step = step};
    return status_is_ok(state, mb_column_append(&source->column, chunk));
}

static bool unpack(PyObject *reader, Reading *reading) {
    return PyArg_ParseTuple(reader, "iOO", &reading->kind, &reading->first, &reading->second);
}

bool read_objects(const KeyConsumer *consumer, const Source *source) {
    /* mobius._keys.columns has refused files and tables already. */
    return check_collection(source->iterable, "keys") &&
           read_iterable(consumer, source->iterable, source->values.obj ? &source->values : NULL);
}

static bool store_block(void *store, const mb_key_block *block) {
    return mb_store_block(store, block) == MB_OK || PyErr_NoMemory();
}

static bool add_children(Source *source, size_t count) {
    source->children = mb_allocate_zeroed(count, sizeof *source->children);
    source->child_count = source->children ? count : 0;
    return source->children || PyErr_NoMemory();
}

/* A dictionary or a part is read in any order and on any thread, so objects are copied out. */
static bool open_child(const KeyConsumer *consumer, Source *child, PyObject *reader) {
    const KeyConsumer storer = {.state = consumer->state,
                                .visit = store_block,
                                .context = &child->store,
                                .rule = consumer->rule,
                                .first_row = consumer->first_row};
    if (!open_source(consumer, child, reader)) {
        return false;
    }
    if (child->column.parts) {
        return status_is_ok(consumer->state, MB_UNSUPPORTED_COLUMN);
    }
    return !child->iterable ||
           (read_objects(&storer, child) &&
            status_is_ok(consumer->state, mb_store_as_column(&child->store, &child->column)));
}

/* Some category is no key. Reading the rows as objects ignores it if no row has it, and otherwise
 * names the first row that does. */
static bool open_expanded(const KeyConsumer *consumer, Source *source, PyObject *categorical) {
    if (!PyErr_ExceptionMatches(PyExc_TypeError) && !PyErr_ExceptionMatches(PyExc_ValueError)) {
        return false;
    }
    PyErr_Clear();
    source->iterable = source->expanded =
        call_helper(consumer->state, "expand_categories", categorical);
    return source->iterable != NULL;
}

static bool open_categories(const KeyConsumer *consumer, Source *source, Reading reading) {
    const ModuleState *state = consumer->state;
    PyObject *indices;
    PyObject *values;
    if (!PyArg_ParseTuple(reading.first, "OO", &indices, &values) || !add_children(source, 1)) {
        return false;
    }
    const mb_column *dictionary = &source->children->column;
    if (!open_child(consumer, source->children, values)) {
        return source->children->iterable && open_expanded(consumer, source, reading.second);
    }
    if (!open_buffer(state, source, indices, Py_None)) {
        return false;
    }
    mb_chunk *chunk = mb_column_chunks(&source->column);
    if (source->iterable || dictionary->dictionary || (chunk && chunk->kind != MB_ROWS_INTEGERS)) {
        return status_is_ok(state, MB_UNSUPPORTED_COLUMN);
    }
    if (chunk) {
        chunk->kind = MB_ROWS_INDICES;
        chunk->minus_one_is_null = true;
        chunk->binary = mb_column_has_bytes(dictionary);
        chunk->dictionary_size = dictionary->rows;
        source->column.dictionary = dictionary;
    }
    return true;
}

static bool open_part(const KeyConsumer *consumer, Source *source, size_t index, PyObject *reader,
                      PyObject *separator) {
    const mb_column *column = &source->children[index].column;
    const size_t *expected = &source->children[0].column.rows;
    mb_part *part = &source->parts[index];
    char *text;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(separator, &text, &size) < 0 ||
        !open_child(consumer, &source->children[index], reader)) {
        return false;
    }
    *part = (mb_part){column,
                      {(const uint8_t *)text, (size_t)size},
                      consumer->rule != STR_FOR_NONE && mb_column_has_bytes(column)};
    if (part->as_repr && consumer->rule == STR_FOR_SOME) {
        return PyErr_Format(PyExc_TypeError,
                            "layouts spell the bytes in a joined key differently, and this call "
                            "has no one layout to go by: decode the column to text");
    }
    return column->rows == *expected ||
           PyErr_Format(PyExc_ValueError,
                        "the joined columns must be equally long, but the first has length %zu "
                        "and another %zu",
                        *expected, column->rows);
}

static bool open_joined(const KeyConsumer *consumer, Source *source, Reading reading) {
    const Py_ssize_t count = PyTuple_Size(reading.first);
    if (count < 1) {
        return count == 0 && status_is_ok(consumer->state, MB_UNSUPPORTED_COLUMN);
    }
    source->parts = mb_allocate((size_t)count, sizeof *source->parts);
    if (!source->parts) {
        return PyErr_NoMemory();
    }
    bool fine = add_children(source, (size_t)count);
    for (Py_ssize_t i = 0; fine && i < count; i++) {
        PyObject *separator = PyTuple_GetItem(reading.second, i);
        fine = separator && open_part(consumer, source, (size_t)i,
                                      PyTuple_GET_ITEM(reading.first, i), separator);
    }
    if (!fine) {
        return false;
    }
    source->column.parts = source->parts;
    source->column.part_count = (size_t)count;
    const mb_chunk chunk = {.kind = MB_ROWS_JOINED,
                            .rows = source->children[0].column.rows,
                            .values = MB_TEXT("").data};
    return status_is_ok(consumer->state, mb_column_append(&source->column, chunk));
}

bool open_source(const KeyConsumer *consumer, Source *source, PyObject *reader) {
    const ModuleState *state = consumer->state;
    Reading reading;
    if (!unpack(reader, &reading)) {
        return false;
    }
    switch (reading.kind) {
    case OBJECTS:
        source->iterable = reading.first;
        return reading.second == Py_None || read_count(reading.second, "length", &source->length);
    case BUFFER:
        return open_buffer(state, source, reading.first, reading.second);
    case RANGE:
        return open_range(state, source, reading.first);
    case ARROW_ARRAY:
        return open_arrow_array(state, reading.first, reading.second, &source->arrow,
                                &source->column);
    case ARROW_STREAM:
        return open_arrow_stream(state, reading.first, &source->arrow, &source->column);
    case CATEGORIES:
        return open_categories(consumer, source, reading);
    case JOINED:
        return open_joined(consumer, source, reading);
    default:
        return status_is_ok(state, MB_UNSUPPORTED_COLUMN);
    }
}

void close_source(Source *source) {
    for (size_t i = 0; i < source->child_count; i++) {
        close_source(&source->children[i]);
    }
    mb_free(source->children);
    mb_free(source->parts);
    mb_free(source->column.chunks.items);
    mb_store_free(&source->store);
    close_arrow(&source->arrow);
    PyBuffer_Release(&source->values);
    PyBuffer_Release(&source->mask);
    Py_XDECREF(source->expanded);
}

Py_ssize_t expected_rows(const Source *source) {
    return source->iterable ? PyObject_LengthHint(source->iterable, (Py_ssize_t)source->length)
                            : (Py_ssize_t)source->column.rows;
}

/* A null raises what None would as a key. */
static bool check_nulls(const KeyConsumer *consumer, const mb_key_block *block, size_t row,
                        mb_scratch *scratch) {
    const bool *null = consumer->refuses_nulls ? memchr(block->nulls, true, block->count) : NULL;
    mb_bytes key;
    return !null || read_key(consumer->state, &unspelt, Py_None, scratch, &key) ||
           note_row(consumer->first_row + row + (size_t)(null - block->nulls));
}

/* Not inlined, since its large frame must not lie under an iterable's own code. */
static MB_NOINLINE bool read_memory(const KeyConsumer *consumer, const mb_column *column) {
    mb_key_block block;
    mb_scratch scratch;
    mb_scratch_init(&scratch);
    bool fine = true;
    for (size_t row = 0; fine && row < column->rows; row += block.count) {
        const mb_status status = mb_read_block(column, row, column->rows, &scratch, &block);
        fine = (status_is_ok(consumer->state, status) || note_row(consumer->first_row + row)) &&
               check_nulls(consumer, &block, row, &scratch) && deliver_block(consumer, &block, row);
        mb_scratch_clear(&scratch);
    }
    return fine;
}

bool read_source(const KeyConsumer *consumer, const Source *source) {
    return source->iterable ? read_objects(consumer, source)
                            : read_memory(consumer, &source->column);
}

bool read_column(const KeyConsumer *consumer, PyObject *reader) {
    Source source = {0};
    const bool fine = open_source(consumer, &source, reader) && read_source(consumer, &source);
    close_source(&source);
    return fine;
}
