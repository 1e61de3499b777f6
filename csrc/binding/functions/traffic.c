#include "binding/functions/traffic.h"

#include <float.h>

#include "binding/readers/column.h"
#include "binding/runtime/errors.h"
#include "binding/runtime/long_calls.h"

typedef struct {
    const ModuleState *state;
    Tallier *tallier;
    Py_buffer sizes; /* of this batch, if it has them */
    size_t rows;     /* of this batch so far */
    mb_traffic traffic;
} Reading;

static bool raise_unequal_lengths(void) {
    return PyErr_Format(PyExc_ValueError,
                        "keys and sizes differ in length: give one size for each key");
}

static bool read_block(void *context, const mb_key_block *block) {
    Reading *reading = context;
    Tallier *tallier = reading->tallier;
    const char *sizes = NULL;
    if (reading->sizes.obj && block->count) {
        if (block->count > (size_t)reading->sizes.len / sizeof(double) - reading->rows) {
            return raise_unequal_lengths();
        }
        sizes = (const char *)reading->sizes.buf + reading->rows * sizeof(double);
        reading->rows += block->count;
    }
    size_t bad = mb_traffic_fill(&reading->traffic, block, sizes, &tallier->totals);
    if (bad < block->count) {
        return PyErr_Format(PyExc_ValueError,
                            "the size in row %llu is missing, negative or infinite: each key needs "
                            "a finite size of 0 or more",
                            (unsigned long long)reading->traffic.rows[bad]);
    }
    for (size_t i = 0; i < 2 && tallier->rings[i]; i++) {
        bad = mb_next_refused(tallier->rings[i], block, 0);
        if (bad < block->count) {
            return PyErr_Format(
                PyExc_ValueError,
                "layout 'integer' cannot place the key in row %llu, counting from 0. It takes only "
                "integers and their decimal text, and in Jump only those from 0 to "
                "2**64 - 1: for other keys, use a layout that hashes them",
                (unsigned long long)reading->traffic.rows[bad]);
        }
    }
    return status_is_ok(reading->state, tallier->take(tallier->context, &reading->traffic));
}

static mb_status take_kept(void *context, const mb_traffic *kept) {
    Reading *reading = context;
    Tallier *tallier = reading->tallier;
    mb_traffic_fill(&reading->traffic, kept->block, kept->sizes, &tallier->totals);
    return tallier->take(tallier->context, &reading->traffic);
}

static bool read_kept(Reading *reading, PyObject *capsule) {
    mb_distinct keys = *(const mb_distinct *)PyCapsule_GetPointer(capsule, KEPT_KEYS);
    mb_pace pace = long_call(reading->state);
    keys.pace = &pace;
    return status_is_ok(reading->state, mb_distinct_replay(&keys, take_kept, reading));
}

static bool read_batch(KeyConsumer *consumer, PyObject *batch) {
    Reading *reading = consumer->context;
    PyObject *reader;
    reading->rows = 0;
    consumer->first_row = reading->tallier->totals.rows;
    if (!PyArg_ParseTuple(batch, "Oz*", &reader, &reading->sizes)) {
        return false;
    }
    bool fine = PyCapsule_IsValid(reader, KEPT_KEYS)
                    ? read_kept(reading, reader)
                    : read_column(consumer, reader) &&
                          (reading->rows * sizeof(double) == (size_t)reading->sizes.len ||
                           raise_unequal_lengths());
    PyBuffer_Release(&reading->sizes);
    return fine;
}

static StrRule str_rule(const mb_ring *const rings[2]) {
    const StrRule rule = str_rule_of(rings[0]->options.layout);
    const StrRule other = rings[1] ? str_rule_of(rings[1]->options.layout) : rule;
    if (rule == other) {
        return rule;
    }
    return rule == STR_FOR_NONE || other == STR_FOR_NONE ? STR_FOR_SOME : STR_TEXT_IN_DOUBT;
}

bool read_traffic(ModuleState *state, PyObject *batches, Tallier *tallier) {
    /* On the heap, since the code that gives the keys may recurse on top of this frame. */
    Reading *reading = mb_allocate_zeroed(1, sizeof *reading);
    if (!reading) {
        return PyErr_NoMemory();
    }
    reading->state = state;
    reading->tallier = tallier;
    KeyConsumer consumer = {
        .state = state, .rule = str_rule(tallier->rings), .visit = read_block, .context = reading};
    PyObject *iterator = PyObject_GetIter(batches);
    for (bool more = iterator != NULL; more;) {
        PyObject *batch = PyIter_Next(iterator);
        more = batch && read_batch(&consumer, batch);
        Py_XDECREF(batch);
    }
    Py_XDECREF(iterator);
    mb_free(reading);
    return !PyErr_Occurred();
}

static bool check_slot_loads(const double *loads, size_t slots, double *total) {
    *total = 0;
    for (size_t slot = 0; slot < slots; slot++) {
        if (!mb_is_size(loads[slot])) {
            return PyErr_Format(PyExc_ValueError,
                                "the load of slot %zu is missing, negative or infinite: each slot "
                                "needs a finite load of 0 or more",
                                slot);
        }
        *total += loads[slot];
    }
    if (*total > DBL_MAX) {
        return PyErr_Format(PyExc_ValueError,
                            "the sizes add up to more than a float holds: use a larger unit");
    }
    return *total > 0 ||
           PyErr_Format(PyExc_ValueError, "there is no traffic: give some slot a load above 0");
}

double *copy_slot_loads(PyObject *given, size_t slots, double *total) {
    Py_buffer buffer;
    if (PyObject_GetBuffer(given, &buffer, PyBUF_SIMPLE) < 0) {
        return NULL;
    }
    const size_t count = (size_t)buffer.len / sizeof(double);
    double *loads = count == slots ? mb_allocate(slots, sizeof *loads) : NULL;
    if (loads) {
        memcpy(loads, buffer.buf, slots * sizeof *loads);
    } else if (count == slots) {
        PyErr_NoMemory();
    } else {
        PyErr_Format(PyExc_ValueError,
                     "without keys, sizes needs a load for each of the %zu slots, and it has %s: "
                     "give 0 for an idle slot, or pass the keys that the sizes belong to",
                     slots, count < slots ? "fewer" : "more");
    }
    PyBuffer_Release(&buffer);
    if (loads && !check_slot_loads(loads, slots, total)) {
        mb_free(loads);
        return NULL;
    }
    return loads;
}

static mb_status append_sizes(mb_list *sizes, char format, const struct ArrowArray *array) {
    if (array->length < 0 || array->length > PTRDIFF_MAX) {
        return MB_DAMAGED_COLUMN;
    }
    double *room = mb_list_reserve(sizes, (size_t)array->length, sizeof *room);
    sizes->count += room ? (size_t)array->length : 0;
    return room ? mb_arrow_read_sizes(format, array, room) : MB_NO_MEMORY;
}

/* Sets `*format` to 0 if the stream is not of numbers. */
static mb_status append_stream(const ModuleState *state, mb_list *sizes, char *format,
                               struct ArrowArrayStream *stream) {
    struct ArrowSchema schema = {0};
    if (!stream->release || stream->get_schema(stream, &schema) != 0 || !schema.release) {
        return MB_DAMAGED_COLUMN;
    }
    *format = mb_arrow_number_format(&schema);
    schema.release(&schema);
    mb_status status = MB_OK;
    while (*format && status == MB_OK) {
        struct ArrowArray array = {0};
        if (stream->get_next(stream, &array) != 0) {
            return MB_DAMAGED_COLUMN;
        }
        if (!array.release) {
            break;
        }
        status = append_sizes(sizes, *format, &array);
        array.release(&array);
        status = take_turns(state) ? status : MB_INTERRUPTED;
    }
    return status;
}

PyObject *arrow_sizes(PyObject *module, PyObject *args) {
    const ModuleState *state = PyModule_GetState(module);
    PyObject *first;
    PyObject *second = NULL;
    if (!PyArg_ParseTuple(args, "O|O", &first, &second)) {
        return NULL;
    }
    void *pointer = PyCapsule_GetPointer(first, second ? "arrow_schema" : "arrow_array_stream");
    const struct ArrowArray *array =
        pointer && second ? PyCapsule_GetPointer(second, "arrow_array") : NULL;
    if (!pointer || (second && !array)) {
        return NULL;
    }
    mb_list sizes = {0};
    char format = 0;
    mb_status status = MB_OK;
    if (!array) {
        status = append_stream(state, &sizes, &format, pointer);
    } else {
        format = mb_arrow_number_format(pointer);
        status = format ? append_sizes(&sizes, format, array) : MB_OK;
    }
    PyObject *doubles = NULL;
    if (status_is_ok(state, status)) {
        doubles = format ? bytes_of(sizes.items, sizes.count, sizeof(double)) : Py_NewRef(Py_None);
    }
    mb_free(sizes.items);
    return doubles;
}
