#include "core/layouts/options.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/layouts/registry.h"
#include "core/schemes/schemes.h"

enum { FEWEST_SLOTS = 1 << 8, DEFAULT_SLOTS = 1 << 18 };

const mb_number_setting mb_number_settings[] = {
    {"weight_multiplier", offsetof(mb_settings, weight_multiplier), MB_TAKES_MULTIPLIER, 0,
     MB_MAX_VNODES},
    {"seed", offsetof(mb_settings, seed), MB_TAKES_SEED, 0, UINT64_MAX},
    {"probes", offsetof(mb_settings, probes), MB_TAKES_PROBES, 1, MB_MAX_PROBES},
    {"slots", offsetof(mb_settings, slots), MB_TAKES_SLOTS, FEWEST_SLOTS, MB_MAX_SLOTS},
};

/* Adds to the reason, and returns false for the caller to return. */
static bool explain(mb_reason *reason, const char *format, ...) {
    const size_t used = strlen(reason->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason->text + used, sizeof reason->text - used, format, arguments);
    va_end(arguments);
    return false;
}

/* The first with this class and name. A NULL name matches any. */
static const mb_layout *find_layout(const char *family, const char *name) {
    for (const mb_layout *layout = mb_layouts; layout < mb_layouts + mb_layout_count; layout++) {
        if (strcmp(layout->family, family) == 0 && (!name || strcmp(layout->name, name) == 0)) {
            return layout;
        }
    }
    return NULL;
}

static bool refuse_layout(const char *family, const char *name, mb_reason *reason) {
    const mb_layout *first = find_layout(family, NULL);
    if (!first) {
        return explain(reason, "there is no class '%.60s'", family);
    }
    explain(reason, "%s has no layout '%.60s': choose from", family, name);
    for (const mb_layout *layout = first; layout < mb_layouts + mb_layout_count; layout++) {
        if (strcmp(layout->family, family) == 0) {
            explain(reason, "%s '%s'", layout == first ? "" : ",", layout->name);
        }
    }
    const char *joint = ", or use";
    for (const mb_layout *layout = mb_layouts; layout < mb_layouts + mb_layout_count; layout++) {
        if (strcmp(layout->name, name) == 0) {
            explain(reason, "%s %s", joint, layout->family);
            joint = " or";
        }
    }
    return false;
}

static bool refuse_option(const mb_layout *layout, const char *name, mb_reason *reason) {
    return explain(reason, "layout '%s' has no %s option: leave it out", layout->name, name);
}

static bool check_numbers(mb_settings settings, const mb_layout *layout, mb_reason *reason) {
    for (size_t i = 0; i < MB_LENGTH(mb_number_settings); i++) {
        const mb_number_setting *setting = &mb_number_settings[i];
        const uint64_t value = *mb_setting_in(&settings, setting);
        if (value == 0 || (setting->flag == MB_TAKES_PROBES && value == 1)) {
            continue;
        }
        if (value < setting->least || value > setting->most) {
            return explain(reason, "%s must be from %llu to %llu", setting->name,
                           (unsigned long long)setting->least, (unsigned long long)setting->most);
        }
        if (!(layout->takes & setting->flag)) {
            return refuse_option(layout, setting->name, reason);
        }
    }
    return (settings.slots & (settings.slots - 1)) == 0 ||
           explain(reason, "slots must be a power of two, such as 2**18");
}

static bool check_hash_tag(mb_bytes tag, const mb_layout *layout, mb_reason *reason) {
    if (!tag.data) {
        return true;
    }
    if (tag.size != 2 || (tag.data[0] | tag.data[1]) >= 0x80) {
        return explain(reason, "hash_tag must be two ASCII characters, such as '{}', not '%.*s'",
                       (int)MB_MIN(tag.size, 60), (const char *)tag.data);
    }
    if (layout->fixed_tag) {
        return memcmp(tag.data, layout->fixed_tag, 2) == 0 ||
               explain(reason, "layout '%s' always has the hash_tag '%s': leave it out",
                       layout->name, layout->fixed_tag);
    }
    return layout->takes & MB_TAKES_HASH_TAG || refuse_option(layout, "hash_tag", reason);
}

bool mb_resolve_settings(const mb_settings *settings, mb_options *options, mb_reason *reason) {
    const char *family = settings->family ? settings->family : "Ring";
    const char *name = settings->layout ? settings->layout : "xxh3";
    const mb_layout *layout = find_layout(family, name);
    reason->text[0] = '\0';
    if (!layout) {
        return refuse_layout(family, name, reason);
    }
    if (!check_numbers(*settings, layout, reason) ||
        !check_hash_tag(settings->hash_tag, layout, reason)) {
        return false;
    }
    const uint32_t multiplier = (uint32_t)settings->weight_multiplier;
    const uint32_t default_slots = layout->takes & MB_TAKES_SLOTS ? DEFAULT_SLOTS : 0;
    const void *tag = layout->fixed_tag ? (const void *)layout->fixed_tag : settings->hash_tag.data;
    *options = (mb_options){
        .layout = layout,
        .scheme = settings->probes > 1 ? &mb_multiprobe_scheme : layout->scheme,
        .seed = settings->seed,
        .multiplier = multiplier ? multiplier : layout->default_multiplier,
        .probes = (uint32_t)MB_MAX(settings->probes, 1),
        .slots = settings->slots ? (uint32_t)settings->slots : default_slots,
        .tagged = tag != NULL,
        .least_full_weight = multiplier ? 0 : layout->least_full_weight,
    };
    if (tag) {
        memcpy(options->tag, tag, sizeof options->tag);
    }
    return true;
}

mb_settings mb_settings_of(const mb_options *options) {
    return (mb_settings){
        .family = options->layout->family,
        .layout = options->layout->name,
        .weight_multiplier = options->multiplier,
        .seed = options->seed,
        .probes = options->probes,
        .slots = options->slots,
        .hash_tag = {options->tagged ? options->tag : NULL, sizeof options->tag},
    };
}
