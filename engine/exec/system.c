#include "exec/system.h"

#include <inttypes.h>
#include <string.h>

enum { LONGEST_QUOTE = 500 };

/* The memory at the address, and in `left` how much of it there is. */
static const uint8_t *bytes_at(const struct caller *caller, uint64_t address, uint64_t size,
                               uint64_t *left) {
    const struct thread_warp *warp = caller->warp;
    const struct program *program = warp->grid->program;
    const struct region *array = heap_nearest(warp->grid->heap, address);
    const struct region regions[] = {
        array ? *array : (struct region){0},
        {.address = LOCAL_WINDOW,
         .size = program->local_bytes,
         .host = warp->local ? warp->local + caller->lane * program->local_bytes : NULL},
        {.address = CONSTANT_WINDOW,
         .size = program->constant_bytes,
         .host = warp->grid->constant_memory},
        {.address = SHARED_WINDOW + warp->block->shared.address,
         .size = warp->block->shared.size,
         .host = warp->block->shared.host}};
    for (const struct region *region = regions; region < regions + COUNT_OF(regions); region++) {
        if (region_holds(region, address, size)) {
            *left = region->size - (address - region->address);
            return region->host + (address - region->address);
        }
    }
    exec_fault(warp, caller->instruction, caller->lane,
               "passes printf or assert the address 0x%" PRIx64 ", which is outside its memory",
               address);
}

uint64_t caller_read(const struct caller *caller, uint64_t address, unsigned size) {
    uint64_t value = 0, left;
    memcpy(&value, bytes_at(caller, address, size, &left), size);
    return value;
}

const char *caller_text(const struct caller *caller, uint64_t address, size_t most,
                        size_t *length) {
    uint64_t left;
    const char *text = (const char *)bytes_at(caller, address, 1, &left);
    const char *end = memchr(text, 0, min_u64(left, most));
    *length = end ? (size_t)(end - text) : min_u64(left, most);
    return text;
}

static _Noreturn void fail_assertion(const struct caller *caller, const uint64_t *arguments) {
    size_t condition, file, function;
    const char *texts[] = {caller_text(caller, arguments[0], LONGEST_QUOTE, &condition),
                           caller_text(caller, arguments[1], LONGEST_QUOTE, &file),
                           caller_text(caller, arguments[3], LONGEST_QUOTE, &function)};
    exec_fault(caller->warp, caller->instruction, caller->lane,
               "fails the assertion `%.*s` at %.*s:%u, in %.*s", (int)condition, texts[0],
               (int)file, texts[1], (unsigned)arguments[2], (int)function, texts[2]);
}

static enum system_call call_of(const struct caller *caller) {
    const struct instruction *instruction = caller->instruction;
    if (instruction->variant.system_call != SYSTEM_INDIRECT)
        return instruction->variant.system_call;
    uint64_t address = view_get(view_of(caller->warp, &instruction->src[MEMBERS]), caller->lane);
    for (enum system_call call = 0; call < SYSTEM_INDIRECT; call++)
        if (system_address(call) == address)
            return call;
    exec_fault(caller->warp, instruction, caller->lane,
               "calls 0x%" PRIx64 ", which is no function of the driver", address);
}

static uint64_t serve(const struct caller *caller, const uint64_t *arguments) {
    switch (call_of(caller)) {
    case SYSTEM_PRINT: return (uint64_t)system_print(caller, arguments[0], arguments[1]);
    case SYSTEM_ASSERT: fail_assertion(caller, arguments);
    case SYSTEM_ALLOCATE: return system_allocate(caller, arguments[0]);
    default: system_free(caller, arguments[0]); return 0;
    }
}

void exec_system(struct thread_warp *warp, const struct instruction *instruction,
                 uint64_t enabled) {
    keep_order(warp);
    EACH_BIT (lane, enabled) {
        uint64_t arguments[MEMBERS];
        for (unsigned i = 0; i < MEMBERS; i++)
            arguments[i] = view_get(view_of(warp, &instruction->src[i]), lane);
        view_set(view_of(warp, &instruction->dst[0]), lane,
                 serve(&(struct caller){warp, instruction, lane}, arguments));
    }
}
