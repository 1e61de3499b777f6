/* The `assign` and `assign_slots` methods, which give each row of a column an int32 code. */
#include "binding/readers/column.h"
#include "binding/runtime/errors.h"
#include "binding/types/codes.h"
#include "binding/types/methods.h"
#include "binding/types/threads.h"

typedef struct {
    KeyConsumer consumer;
    mb_coding coding;
    PyObject *threads;
    mb_list codes;
} Assigning;

static bool code_block(void *context, const mb_key_block *block) {
    Assigning *assigning = context;
    int32_t *codes = mb_list_reserve(&assigning->codes, block->count, sizeof *codes);
    assigning->codes.count += block->count;
    mb_status status = codes ? mb_code_block(assigning->coding, block, codes) : MB_NO_MEMORY;
    if (status == MB_OK && assigning->coding.ring->owners) {
        status = mb_check_codes(assigning->coding.ring, codes, block->count, &(size_t){0});
    }
    return status_is_ok(assigning->consumer.state, status);
}

/* An empty ring says so only at the end, so that it reports a bad key as any other ring would. */
static bool code_objects(Assigning *assigning, const Source *source) {
    const mb_ring *ring = assigning->coding.ring;
    const mb_list *codes = &assigning->codes;
    size_t row;
    return read_objects(&assigning->consumer, source) &&
           (ring->owners || status_is_ok(assigning->consumer.state,
                                         mb_check_codes(ring, codes->items, codes->count, &row)));
}

static bool finish_task(const Assigning *assigning, mb_assign_task *task) {
    const ModuleState *state = assigning->consumer.state;
    size_t row;
    if (!run_task(state, task, assigning->threads)) {
        return false;
    }
    return status_is_ok(state, mb_assign_result(task, &row)) ||
           (!task->is_dictionary && note_row(row));
}

static bool code_column(Assigning *assigning, const mb_column *column) {
    const mb_column *dictionary = column->dictionary;
    int32_t *dictionary_codes = NULL;
    bool fine = true;
    /* A short slice of a long column would use few of the values, so its rows read their own. */
    if (dictionary && dictionary->rows / 2 <= column->rows) {
        dictionary_codes = mb_allocate(dictionary->rows, sizeof *dictionary_codes);
        mb_assign_task task = {.coding = assigning->coding,
                               .column = *dictionary,
                               .codes = dictionary_codes,
                               .is_dictionary = true};
        fine = (dictionary_codes || PyErr_NoMemory()) && finish_task(assigning, &task);
    }
    mb_assign_task task = {.coding = assigning->coding,
                           .column = *column,
                           .codes = assigning->codes.items,
                           .dictionary_codes = dictionary_codes};
    fine = fine && finish_task(assigning, &task);
    assigning->codes.count = column->rows;
    mb_free(dictionary_codes);
    return fine;
}

static bool code_rows(Assigning *assigning, PyObject *reader) {
    Source source = {0};
    const Py_ssize_t rows =
        open_source(&assigning->consumer, &source, reader) ? expected_rows(&source) : -1;
    const bool fine =
        rows >= 0 &&
        (mb_list_reserve(&assigning->codes, (size_t)rows, sizeof(int32_t)) || PyErr_NoMemory()) &&
        (source.iterable ? code_objects(assigning, &source)
                         : code_column(assigning, &source.column));
    close_source(&source);
    return fine;
}

static bool choose_coding(const ModuleState *state, const mb_ring *ring, bool slots,
                          mb_coding *coding) {
    const mb_alphabet *alphabet = slots ? NULL : alphabet_of(state, ring);
    *coding = (mb_coding){ring, alphabet ? alphabet->ranks : NULL};
    if (slots) {
        return ring->scheme->slots || PyErr_Format(PyExc_TypeError, "a %s has no slots: use assign",
                                                   ring->options.layout->family);
    }
    return alphabet != NULL;
}

/* (reader, threads, whether to give slots and not owners) */
PyObject *placement_assign(Placement *self, PyObject *argument) {
    PyObject *reader;
    PyObject *threads;
    PyObject *slots;
    View pinned;
    if (!PyArg_UnpackTuple(argument, "_assign", 3, 3, &reader, &threads, &slots) ||
        !pin(self, &pinned)) {
        return NULL;
    }
    Assigning assigning = {.consumer = {.state = self->state,
                                        .visit = code_block,
                                        .context = &assigning,
                                        .rule = str_rule_of(pinned.ring->options.layout),
                                        .ring = pinned.ring},
                           .threads = threads};
    PyObject *names = NULL;
    if (choose_coding(self->state, pinned.ring, slots == Py_True, &assigning.coding) &&
        code_rows(&assigning, reader)) {
        names = slots == Py_True ? Py_NewRef(Py_None) : sorted_names(self, &pinned);
    }
    unpin(&pinned);
    if (!names) {
        mb_free(assigning.codes.items);
        return NULL;
    }
    return new_codes(self->state, assigning.codes.items, assigning.codes.count, names);
}
