#include "core/layouts/registry.h"

#include "core/layouts/integers.h"
#include "core/layouts/keys.h"
#include "core/layouts/vnodes.h"
#include "core/schemes/schemes.h"

#define RING .family = "Ring", .scheme = &mb_ring_scheme
#define KETAMA RING, .narrow = true, .whole_fleet = true, .max_weight = INT32_MAX
#define ANY_WEIGHTS (MB_TAKES_WEIGHTS | MB_TAKES_FRACTIONS)
#define XXH3_KEYS .hashes_by_xxh3 = true, .hash_keys = mb_xxh3_block
#define WEIGHTED_DRAWS                                                                             \
    XXH3_KEYS, .name = "xxh3", .is_native = true, .ties = MB_MORE_VNODES, .max_weight = 1 << 20,   \
        .least_full_weight = 0x1p-10, .count_vnodes = mb_count_units
#define JUMP                                                                                       \
    .family = "Jump", .scheme = &mb_jump_scheme, .ties = MB_FIRST_LISTED,                          \
    .count_vnodes = mb_count_units
#define SLOT_MAP(options)                                                                          \
    .family = "SlotMap", .scheme = &mb_slot_map_scheme, .takes = ANY_WEIGHTS | (options)
#define HASH_OF_BITS(bits) .narrow = true, .hash_bits = (bits)

const mb_layout mb_layouts[] = {
    {RING, .name = "xxh3",
     .takes = MB_TAKES_MULTIPLIER | MB_TAKES_SEED | MB_TAKES_PROBES | MB_TAKES_HASH_TAG |
              MB_TAKES_WEIGHTS | MB_TAKES_FRACTIONS,
     .default_multiplier = 100, .least_full_weight = 0.25, .ties = MB_MORE_VNODES,
     .is_native = true, .count_vnodes = mb_count_scaled, .place_vnodes = mb_place_xxh3,
     .hashes_by_xxh3 = true, .hash_keys = mb_xxh3_block},

    {RING, .name = "go-mobius", .takes = MB_TAKES_MULTIPLIER | MB_TAKES_WEIGHTS,
     .default_multiplier = 100, .ties = MB_MORE_VNODES, .narrow = true,
     .count_vnodes = mb_count_scaled, .place_vnodes = mb_place_go, .hash_keys = mb_hash_crc32},

    {KETAMA, .name = "libmemcached-weighted", .takes = MB_TAKES_WEIGHTS, .ties = MB_FIRST_LISTED,
     .short_label = true, .count_vnodes = mb_count_ketama, .place_vnodes = mb_place_ketama,
     .hash_keys = mb_hash_md5_word},

    {KETAMA, .name = "libmemcached-ketama", .takes = MB_TAKES_WEIGHTS, .ties = MB_FIRST_LISTED,
     .short_label = true, .count_vnodes = mb_count_libmemcached,
     .place_vnodes = mb_place_libmemcached, .hash_keys = mb_hash_one_at_a_time},

    {KETAMA, .name = "libmemcached-ketama-md5", .takes = MB_TAKES_WEIGHTS, .ties = MB_FIRST_LISTED,
     .short_label = true, .count_vnodes = mb_count_libmemcached,
     .place_vnodes = mb_place_libmemcached_md5, .hash_keys = mb_hash_md5_word},

    {KETAMA, .name = "twemproxy", .takes = MB_TAKES_WEIGHTS | MB_TAKES_HASH_TAG,
     .ties = MB_SHORTER_LABEL, .short_label = true, .count_vnodes = mb_count_ketama,
     .place_vnodes = mb_place_ketama, .hash_keys = mb_hash_fnv1a},

    {KETAMA, .name = "twemproxy-md5", .takes = MB_TAKES_WEIGHTS | MB_TAKES_HASH_TAG,
     .ties = MB_SHORTER_LABEL, .short_label = true, .count_vnodes = mb_count_ketama,
     .place_vnodes = mb_place_ketama, .hash_keys = mb_hash_md5_word},

    {RING, .name = "nginx", .takes = MB_TAKES_WEIGHTS, .ties = MB_FIRST_LISTED, .narrow = true,
     .count_vnodes = mb_count_nginx, .place_vnodes = mb_place_nginx, .hash_keys = mb_hash_crc32},

    {RING, .name = "uhashring", .takes = MB_TAKES_MULTIPLIER | MB_TAKES_WEIGHTS,
     .default_multiplier = 160, .ties = MB_LAST_LISTED, .spelling = MB_AS_STR, .after = true,
     .count_vnodes = mb_count_scaled, .place_vnodes = mb_place_uhashring,
     .hash_keys = mb_hash_md5_top},

    {KETAMA, .name = "uhashring-ketama", .takes = MB_TAKES_MULTIPLIER | MB_TAKES_WEIGHTS,
     .default_multiplier = 40, .ties = MB_LAST_LISTED, .spelling = MB_AS_STR, .after = true,
     .count_vnodes = mb_count_uhashring_ketama, .place_vnodes = mb_place_ketama,
     .hash_keys = mb_hash_md5_word},

    {KETAMA, .name = "hashring", .takes = MB_TAKES_MULTIPLIER | MB_TAKES_WEIGHTS,
     .default_multiplier = 40, .ties = MB_LAST_LISTED, .spelling = MB_AS_STR_OR_VALUE,
     .after = true, .count_vnodes = mb_count_hashring, .place_vnodes = mb_place_hashring,
     .hash_keys = mb_hash_md5_word},

    {RING, .name = "tooz", .takes = MB_TAKES_MULTIPLIER | MB_TAKES_WEIGHTS,
     .default_multiplier = 32, .ties = MB_LAST_LISTED, .after = true,
     .count_vnodes = mb_count_scaled, .place_vnodes = mb_place_tooz, .hash_keys = mb_hash_md5_top},

    {RING, .name = "django-redis", .ties = MB_LAST_LISTED, .anticlockwise = true,
     .count_vnodes = mb_count_django_redis, .place_vnodes = mb_place_django_redis,
     .hashed_part = mb_django_redis_tag, .hash_keys = mb_hash_django_redis},

    {WEIGHTED_DRAWS, .family = "Rendezvous", .scheme = &mb_rendezvous_scheme,
     .takes = MB_TAKES_SEED | ANY_WEIGHTS},

    /* Its scores come from the key itself. The position only orders keys for `allocate`. */
    {XXH3_KEYS, .family = "Rendezvous", .scheme = &mb_pymemcache_scheme, .name = "pymemcache",
     .ties = MB_GREATER_NAME, .spelling = MB_AS_STR_LOW_BYTES, .count_vnodes = mb_count_units},

    {JUMP, XXH3_KEYS, .name = "xxh3", .takes = MB_TAKES_SEED},

    {JUMP, .name = "integer", .takes_key = mb_is_decimal_word, .hash_keys = mb_read_decimal_words},

    {WEIGHTED_DRAWS, .family = "SlotRing", .scheme = &mb_slot_ring_scheme,
     .takes = MB_TAKES_SEED | MB_TAKES_SLOTS | MB_TAKES_HASH_TAG | ANY_WEIGHTS},

    {SLOT_MAP(MB_TAKES_SEED | MB_TAKES_HASH_TAG), XXH3_KEYS, .name = "xxh3"},

    {SLOT_MAP(0), .name = "integer", .takes_key = mb_is_decimal, .reduce_keys = mb_reduce_decimals},

    {SLOT_MAP(0), HASH_OF_BITS(32), .name = "crc32", .hash_keys = mb_hash_crc32},

    {SLOT_MAP(0), .name = "md5", .reduce_keys = mb_reduce_md5},

    {SLOT_MAP(0), HASH_OF_BITS(31), .name = "kafka", .hash_keys = mb_hash_kafka},

    {SLOT_MAP(0), HASH_OF_BITS(16), .name = "redis-cluster", .fixed_tag = "{}",
     .fixed_slots = 16384, .hash_keys = mb_hash_redis_cluster},

    {SLOT_MAP(0), HASH_OF_BITS(15), .name = "python-memcached",
     .hash_keys = mb_hash_python_memcached},

    {SLOT_MAP(0), HASH_OF_BITS(32), .name = "libmemcached", .hash_keys = mb_hash_one_at_a_time},

    {SLOT_MAP(MB_TAKES_HASH_TAG), HASH_OF_BITS(32), .name = "twemproxy",
     .hash_keys = mb_hash_fnv1a},
};

const size_t mb_layout_count = MB_LENGTH(mb_layouts);
