/* Reading and changing an architecture by key. */
#include "arch/keys.h"
#include "base/spelling.h"
#include "base/trap.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static void *field_of(const gpux_arch *arch, const struct key *key) {
    return (char *)arch + key->offset;
}

const struct key *find_key(const char *name, gpux_error *error) {
    for (size_t i = 0; i < key_count; i++)
        if (strcmp(keys[i].name, name) == 0)
            return &keys[i];

    size_t length = strlen(name);
    struct suggestion suggestion = {.typed = name};
    for (size_t i = 0; i < key_count; i++) {
        if (strncmp(keys[i].name, name, length) == 0 && keys[i].name[length] == '.') {
            error_set(error, GPUX_INVALID, "'%s' is a group of keys, such as '%s'", name,
                      keys[i].name);
            return NULL;
        }
        suggestion_consider(&suggestion, keys[i].name);
    }
    error_set(error, GPUX_INVALID, "unknown architecture key '%s'", name);
    suggestion_append(&suggestion, error);
    return NULL;
}

/* The load-to-use cycles of the levels in front of a latency key's own. */
static int64_t latency_before(const gpux_arch *arch, const struct key *key) {
    const int64_t *field = field_of(arch, key);
    if (field == &arch->l1.added_latency)
        return 0;
    int64_t cycles = arch->l1.added_latency;
    if (field == &arch->l2.added_latency)
        return cycles;
    /* A random chase finds all but one line in `domains` away from home, if lines have homes. */
    cycles += arch->l2.added_latency;
    if (!arch->l2_private)
        cycles += arch->l2.remote_latency * (arch->l2.domains - 1) / arch->l2.domains;
    if (field == &arch->l3.added_latency || !arch->l3.size)
        return cycles;
    return cycles + arch->l3.added_latency;
}

/* A forgotten unit makes a time too long, and anything else too small. */
static bool may_lack_unit(const struct key *key, const gpux_value *value) {
    if (!quantity_bare_unit(key->kind) ||
        (value->type != GPUX_INTEGER && value->type != GPUX_NUMBER))
        return false;
    double number = value->type == GPUX_INTEGER ? (double)value->integer : value->number;
    bool is_fraction = value->type == GPUX_NUMBER && number < (double)key->most && number > 0 &&
                       number != (double)(int64_t)number;
    return number > 0 && (key->kind == KEY_TIME || number < (double)key->least || is_fraction);
}

static gpux_status refuse(const struct key *key, const gpux_value *value, gpux_error *error) {
    char allowed[sizeof((gpux_key *)0)->allowed];
    key_describe_allowed(key, allowed, sizeof allowed);
    error_set(error, GPUX_INVALID, "%s: got ", key->name);
    switch (value->type) {
    case GPUX_INTEGER: error_append(error, "%" PRId64, value->integer); break;
    case GPUX_NUMBER: error_append(error, "%.14g", value->number); break;
    case GPUX_BOOLEAN: error_append(error, "%s", value->integer ? "true" : "false"); break;
    case GPUX_TEXT: error_append(error, "\"%.200s\"", value->text); break;
    case GPUX_LIST: error_append(error, "a list"); break;
    }
    error_append(error, key->kind == KEY_TOTAL ? ", but it is %s" : ", expected %s", allowed);
    bool is_bare = may_lack_unit(key, value);
    if (is_bare)
        error_append(error, "; a bare number is in %s", quantity_bare_unit(key->kind));
    if (value->type == GPUX_TEXT || is_bare)
        quantity_append_units(key->kind, error->message, sizeof error->message);
    return GPUX_INVALID;
}

static bool in_range(const struct key *key, int64_t quantity) {
    return quantity >= key->least && quantity <= key->most &&
           (!key->power_of_two || count_bits((uint64_t)quantity) <= 1);
}

static bool read_label(const struct key *key, const gpux_value *value, char *label) {
    if (value->type != GPUX_TEXT || !in_range(key, (int64_t)strlen(value->text)))
        return false;
    memset(label, 0, MAX_LABEL);
    memcpy(label, value->text, strlen(value->text) + 1);
    return true;
}

static bool read_flag(const gpux_value *value, int64_t *flag) {
    if (value->type != GPUX_TEXT) {
        *flag = value->integer != 0;
        return value->type == GPUX_BOOLEAN;
    }
    *flag = same_word(value->text, "true");
    return *flag || same_word(value->text, "false");
}

static bool read_choice(const struct key *key, const gpux_value *value, int64_t *index) {
    for (size_t i = 0; value->type == GPUX_TEXT && key->choices[i].name; i++) {
        const struct choice *choice = &key->choices[i];
        if (same_word(choice->name, value->text) ||
            (choice->alias && same_word(choice->alias, value->text))) {
            *index = (int64_t)i;
            return true;
        }
    }
    return false;
}

static bool add_size(const struct key *key, const gpux_value *value, struct size_list *list) {
    int64_t size;
    if (list->count == MAX_LIST || !quantity_read(key->kind, value, 0, &size) ||
        !in_range(key, size) || (list->count && size <= list->items[list->count - 1]))
        return false;
    list->items[list->count++] = size;
    return true;
}

static bool read_sizes(const struct key *key, const gpux_value *value, struct size_list *list) {
    *list = (struct size_list){0};
    if (value->type == GPUX_LIST) {
        for (int64_t i = 0; i < value->integer; i++)
            if (!add_size(key, &(gpux_value){.integer = value->list[i]}, list))
                return false;
        return true;
    }
    if (value->type != GPUX_TEXT)
        return add_size(key, value, list);
    for (const char *text = value->text; *text; text += *text == ',') {
        char item[64] = "";
        size_t length = strcspn(text, ",");
        text_append(item, sizeof item, "%.*s", (int)length, text);
        if (!add_size(key, &(gpux_value){.type = GPUX_TEXT, .text = item}, list))
            return false;
        text += length;
    }
    return true;
}

static gpux_status set_latency(gpux_arch *arch, const struct key *key, int64_t cycles,
                               gpux_error *error) {
    int64_t *field = field_of(arch, key);
    int64_t before = latency_before(arch, key);
    if (cycles <= before)
        return error_set(error, GPUX_INVALID,
                         "%s: got %" PRId64 ", expected more than the %" PRId64
                         " cycles of the levels in front of it; it is a load-to-use time",
                         key->name, cycles, before);
    *field = cycles - before;
    if (field == &arch->dram.added_ps)
        *field = (int64_t)scale((uint64_t)*field, PICOSECONDS, (uint64_t)arch->clock);
    return GPUX_OK;
}

/* Scales the rates of the keys whose names have that start, and L2's clock. */
static void follow_clock(gpux_arch *arch, const char *start, int64_t old, int64_t clock) {
    for (size_t i = 0; i < key_count && old; i++) {
        int64_t *rate = field_of(arch, &keys[i]);
        if ((keys[i].kind != KEY_CHIP_RATE && rate != &arch->l2.clock) ||
            strncmp(keys[i].name, start, strlen(start)) != 0)
            continue;
        uint128 scaled = (uint128)*rate * (uint64_t)clock / (uint64_t)old;
        *rate = scaled > (uint128)keys[i].most ? keys[i].most : (int64_t)scaled;
    }
}

/* Narrow warps divide the slots of 32-lane ones, so that the SM holds as many threads. */
static void follow_warp_size(gpux_arch *arch, int64_t lanes) {
    uint64_t threads =
        (uint64_t)arch->sm.max_warps * min_u64((uint64_t)arch->sm.warp_size, USUAL_LANES);
    arch->sm.max_warps =
        (int64_t)min_u64(divide_up(threads, min_u64((uint64_t)lanes, USUAL_LANES)), MAX_WARPS);
}

static gpux_status set(gpux_arch *arch, const struct key *key, const gpux_value *value,
                       gpux_error *error) {
    void *field = field_of(arch, key);
    int64_t quantity = 0;
    bool valid;
    switch (key->kind) {
    case KEY_TOTAL: valid = false; break;
    case KEY_LABEL: valid = read_label(key, value, field); break;
    case KEY_FLAG: valid = read_flag(value, field); break;
    case KEY_CHOICE: valid = read_choice(key, value, field); break;
    case KEY_SIZES: valid = read_sizes(key, value, field); break;
    default:
        valid = quantity_read(key->kind, value, arch->clock, &quantity) && in_range(key, quantity);
        if (!valid)
            break;
        if (key->kind == KEY_LATENCY)
            return set_latency(arch, key, quantity, error);
        if (field == &arch->clock)
            follow_clock(arch, "", arch->clock, quantity);
        else if (field == &arch->l2.clock)
            follow_clock(arch, "l2.", arch_l2_clock(arch), quantity ? quantity : arch->clock);
        else if (field == &arch->sm.warp_size)
            follow_warp_size(arch, quantity);
        *(int64_t *)field = quantity;
    }
    return valid ? GPUX_OK : refuse(key, value, error);
}

static gpux_status set_defaults(gpux_arch *arch, gpux_error *error) {
    *arch = (gpux_arch){.l1 = {.slices = 1, .domains = 1}, .l2.domains = 1, .l3.domains = 1};
    for (size_t i = 0; i < key_count; i++) {
        gpux_value initial = {.type = GPUX_TEXT, .text = keys[i].initial};
        if (initial.text && set(arch, &keys[i], &initial, error))
            return error->status;
    }
    return GPUX_OK;
}

static gpux_status apply(gpux_arch *arch, const gpux_setting *settings, size_t count,
                         gpux_error *error) {
    for (size_t i = 0; i < count; i++)
        if (!find_key(settings[i].key, error))
            return error->status;
    for (size_t k = 0; k < key_count; k++) {
        unsigned times = 0;
        for (size_t i = 0; i < count; i++) {
            if (strcmp(settings[i].key, keys[k].name) != 0)
                continue;
            if (times++)
                return error_set(error, GPUX_INVALID, "%s is set twice", keys[k].name);
            if (set(arch, &keys[k], &settings[i].value, error))
                return error->status;
        }
    }
    return arch_validate(arch, error);
}

gpux_status gpux_arch_new(const gpux_arch *base, const gpux_setting *settings, size_t count,
                          gpux_arch **result, gpux_error *error) {
    gpux_arch arch;
    *result = NULL;
    if (base)
        arch = *base;
    else if (set_defaults(&arch, error))
        return error->status;
    if (apply(&arch, settings, count, error))
        return error->status;
    *result = malloc(sizeof arch);
    if (!*result)
        return error_no_memory(error);
    **result = arch;
    return GPUX_OK;
}

void gpux_arch_free(gpux_arch *arch) {
    free(arch);
}

const void *gpux_arch_identity(const gpux_arch *arch, size_t *size) {
    *size = sizeof *arch;
    return arch;
}

static gpux_value get(const gpux_arch *arch, const struct key *key) {
    const int64_t *field = field_of(arch, key);
    const struct size_list *list = field_of(arch, key);
    switch (key->kind) {
    case KEY_TOTAL: return (gpux_value){.integer = key_total(arch, key)};
    case KEY_LABEL: return (gpux_value){.type = GPUX_TEXT, .text = field_of(arch, key)};
    case KEY_FLAG: return (gpux_value){.type = GPUX_BOOLEAN, .integer = *field};
    case KEY_CHOICE: return (gpux_value){.type = GPUX_TEXT, .text = key->choices[*field].name};
    case KEY_SIZES:
        return (gpux_value){.type = GPUX_LIST, .integer = list->count, .list = list->items};
    case KEY_TIME:
        return (gpux_value){.type = GPUX_NUMBER, .number = (double)*field / (double)PICOSECONDS};
    case KEY_FINE:
        if (*field % FINE_PARTS == 0)
            return (gpux_value){.integer = *field / FINE_PARTS};
        return (gpux_value){.type = GPUX_NUMBER, .number = (double)*field / FINE_PARTS};
    case KEY_LATENCY: {
        int64_t added = field == &arch->dram.added_ps ? (int64_t)arch_cycles(arch, *field) : *field;
        return (gpux_value){.integer = latency_before(arch, key) + added};
    }
    default: return (gpux_value){.integer = *field};
    }
}

gpux_status gpux_arch_get(const gpux_arch *arch, const char *name, gpux_value *value,
                          gpux_error *error) {
    const struct key *key = find_key(name, error);
    if (!key)
        return error->status;
    *value = get(arch, key);
    return GPUX_OK;
}
