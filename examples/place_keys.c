/* Places keys from C, with no Python. Prints each line of standard input with its owner.
 *
 *     cc -O2 -ffp-contract=off -Icsrc examples/place_keys.c $(find csrc/core -name '*.c') -lm
 *     echo user:1 | ./a.out Ring nginx 10.0.0.1:80 10.0.0.2:80=3
 */
#define _POSIX_C_SOURCE 200809L /* NOLINT: the standard way to ask for getline */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/mobius.h"

/* Reads NAME or NAME=WEIGHT. The core refuses the negative weight that stands for a bad number. */
static mb_entry read_member(const char *text) {
    mb_entry member = {.name = {(const uint8_t *)text, strcspn(text, "=")}};
    const char *equals = strchr(text, '=');
    if (equals) {
        char *end;
        const double weight = strtod(equals + 1, &end);
        member.weight = end == equals + 1 || *end ? -1 : weight;
        member.drained = member.weight == 0;
    }
    return member;
}

static mb_status set_members(mb_ring **ring, char **texts, size_t count) {
    mb_entry *members = calloc(count, sizeof *members);
    for (size_t i = 0; members && i < count; i++) {
        members[i] = read_member(texts[i]);
    }
    const mb_status status = members ? mb_set_members(ring, members, count) : MB_NO_MEMORY;
    free(members);
    return status;
}

static mb_status print_owners(const mb_ring *ring) {
    mb_status status = MB_OK;
    char *line = NULL;
    size_t room = 0;
    while (status == MB_OK && getline(&line, &room, stdin) >= 0) {
        const mb_bytes key = {(const uint8_t *)line, strcspn(line, "\r\n")};
        mb_bytes owner;
        status = mb_get(ring, key, &owner);
        if (status == MB_OK) {
            printf("%.*s\t%.*s\n", (int)key.size, line, (int)owner.size, (const char *)owner.data);
        }
    }
    free(line);
    return status;
}

int main(int count, char **arguments) {
    if (count < 4) {
        fputs("usage: place_keys CLASS LAYOUT NAME[=WEIGHT]... <keys\n", stderr);
        return EXIT_FAILURE;
    }
    const mb_settings settings = {.family = arguments[1], .layout = arguments[2]};
    mb_reason reason;
    mb_ring *ring;
    mb_status status = mb_open(&settings, &ring, &reason);
    if (status == MB_OK) {
        status = set_members(&ring, arguments + 3, (size_t)count - 3);
    }
    if (status == MB_OK) {
        status = print_owners(ring);
    }
    mb_close(ring);

    if (status != MB_OK) {
        fprintf(stderr, "place_keys: %s\n",
                status == MB_BAD_SETTINGS ? reason.text : mb_status_text(status));
    }
    return status == MB_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
