/* The changes that a caller can ask for. Each checks its members and makes one mb_commit. */
#ifndef MB_CHANGES_H
#define MB_CHANGES_H

#include "core/ring/commit.h"

/* These two leave `edit->changed` false if there is nothing to do. */
MB_CHECKED mb_status mb_edit_add(mb_edit *edit, const mb_spec *spec);
MB_CHECKED mb_status mb_edit_remove(mb_edit *edit, const mb_spec *spec);

/* Gives the member named in `spec` the weight in `spec`. */
MB_CHECKED mb_status mb_edit_set_weight(mb_edit *edit, const mb_spec *spec);
/* The name in `successor` takes over the label, weight, zone and listing of the name in `old`. */
MB_CHECKED mb_status mb_edit_replace(mb_edit *edit, const mb_spec *old, const mb_spec *successor);
MB_CHECKED mb_status mb_edit_set_members(mb_edit *edit, const mb_spec *specs, size_t count);
/* Gives a ring that was just opened its stored members, exactly as they were. */
MB_CHECKED mb_status mb_edit_restore(mb_edit *edit, const mb_spec *specs, size_t count);
/* For a scheme with `has_given_table`: slot i goes to the member `specs[owners[i]]`. */
MB_CHECKED mb_status mb_edit_set_owners(mb_edit *edit, const mb_spec *specs, size_t count,
                                        const uint32_t *owners, size_t slots);

#endif
