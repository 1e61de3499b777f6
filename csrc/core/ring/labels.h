/* Counts the members that have each label, so that a change can ask whether one is in use.
 *
 * A label is known by its hash, since that alone places a member in the native layouts. */
#ifndef MB_LABELS_H
#define MB_LABELS_H

#include "core/ring/layout.h"

typedef mb_hash_table mb_labels;

/* Whether the member has a label that a newcomer of that name would otherwise be given. Other
 * systems let two members share a label, so only the native layouts keep track. */
static inline bool mb_borrows_label(const mb_layout *layout, const mb_spec *spec) {
    return spec->key_kind != MB_KEY_NONE && layout->is_native &&
           !mb_bytes_equal(spec->key, spec->name);
}

static inline mb_hash_entry *mb_labels_find(const mb_labels *labels, mb_bytes label) {
    return labels->used ? mb_hash_table_find(labels, mb_name_hash(label), NULL) : NULL;
}

static inline uint32_t mb_labels_count(const mb_labels *labels, mb_bytes label) {
    const mb_hash_entry *entry = mb_labels_find(labels, label);
    return entry ? entry->value : 0;
}

/* Makes sure that `more` additions cannot fail. */
MB_CHECKED static inline mb_status mb_labels_reserve(mb_labels *labels, size_t more) {
    return mb_hash_table_reserve(labels, labels->used + more);
}

static inline void mb_labels_add(mb_labels *labels, mb_bytes label) {
    mb_hash_entry *entry = mb_labels_find(labels, label);
    if (entry) {
        entry->value++;
    } else {
        mb_hash_table_put(labels, mb_name_hash(label), 1);
    }
}

static inline void mb_labels_remove(mb_labels *labels, mb_bytes label) {
    mb_hash_entry *entry = mb_labels_find(labels, label);
    if (entry && --entry->value == 0) {
        mb_hash_table_remove(labels, entry);
    }
}

/* Reserves room and adds the label, if the member borrows it. */
MB_CHECKED static inline mb_status
mb_labels_add_borrowed(mb_labels *labels, const mb_layout *layout, const mb_spec *spec) {
    if (!mb_borrows_label(layout, spec)) {
        return MB_OK;
    }
    const mb_status status = mb_labels_reserve(labels, 1);
    if (status == MB_OK) {
        mb_labels_add(labels, spec->key);
    }
    return status;
}

#endif
